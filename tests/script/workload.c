// Threads, a child, page faults, sleeps and the vdso.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void spin(void) {
    struct timespec now;
    for (int i = 0; i < 2000000; i++) {
        sink += i;
        if (i % 100 == 0) clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

__attribute__((noinline)) static void descend(int depth) {
    if (depth) descend(depth - 1); else spin();
    sink++;
}

static void *work(void *unused) {
    for (int round = 0; round < 5; round++) {
        descend(round);
        char *memory = memset(malloc(1 << 21), 1, 1 << 21);
        sink += memory[sink & 1023];
        free(memory);
        usleep(1000);
    }
    return unused;
}

int main(void) {
    pthread_t thread;
    if (fork() == 0) {
        descend(20);
        _exit(0);
    }
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}
