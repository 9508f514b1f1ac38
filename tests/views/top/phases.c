// Spins in `early` until SIGUSR1, then in `late`.
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t is_late;

static void turn(int signal) { is_late = signal; }

__attribute__((noinline)) static void early(void) {
    while (!is_late) {}
}

__attribute__((noinline)) static void late(void) {
    while (is_late) {}
}

int main(void) {
    signal(SIGUSR1, turn);
    puts("ready");
    fflush(stdout);
    early();
    late();
}
