/* Programs to record: `workload MODE NUMBER`. Pages are touched in a region at a fixed address, each exactly once, so
   that a recording of page faults has one right answer. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REGION ((char *)0x2000000000)
#define STRIDE 65536L
#define SLOTS 100000
#define KEEP __attribute__((noinline))

static long number;
static sem_t go;
static atomic_long next_slot;
static volatile sig_atomic_t told;

static void touch(long first, long count) {
    for (long slot = first; slot < first + count; slot++) ((volatile char *)REGION)[slot * STRIDE] = 1;
}

static long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define BURN(name) \
    KEEP void name(long ms) { \
        for (long end = cpu_ms() + ms; cpu_ms() < end;) \
            for (volatile int i = 0; i < 100000; i++) {} \
    }
BURN(sixty)
BURN(thirty)
BURN(ten)

static void on_signal(int signal) { told = signal; }

static void ready(void) {
    signal(SIGUSR1, on_signal);
    puts("ready");
    fflush(stdout);
}

static void *touch_ten(void *unused) {
    touch(atomic_fetch_add(&next_slot, 10), 10);
    return unused;
}

static void *wait_then_touch(void *unused) {
    while (sem_wait(&go)) {}
    return touch_ten(unused);
}

static void *end_at_once(void *unused) { return unused; }

static pthread_t start(void *(*body)(void *)) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (pthread_create(&thread, &small, body, NULL)) exit(70);
    return thread;
}

/* Has `number` threads and, if `growing`, starts more until SIGUSR1. Each then touches ten pages. */
static void threads(int growing) {
    static pthread_t all[3000];
    long count = 0;
    while (count < number) all[count++] = start(wait_then_touch);
    ready();
    while (!told) {
        if (growing && count < 3000) {
            all[count++] = start(wait_then_touch);
            pthread_join(start(end_at_once), NULL);
        }
        usleep(200);
    }
    for (long i = 0; i < count; i++) sem_post(&go);
    for (long i = 0; i < count; i++) pthread_join(all[i], NULL);
    printf("%ld\n", count * 10);
}

/* Has `number` idle threads, and forks until SIGUSR1. The nth child then touches the nth page. */
static void children(void) {
    int gate[2];
    long count = 0;
    if (pipe(gate)) exit(70);
    for (long i = 0; i < number; i++) start(wait_then_touch);
    ready();
    for (; !told; usleep(500)) {
        if (count == 1000) continue;
        if (fork() == 0) {
            char byte;
            close(gate[1]);
            if (read(gate[0], &byte, 1) == 0) touch(count, 1);
            _exit(0);
        }
        count++;
    }
    close(gate[1]);
    while (wait(NULL) > 0) {}
    printf("%ld\n", count);
}

int main(int argc, char **argv) {
    if (argc != 3) return 64;
    const char *mode = argv[1];
    number = atol(argv[2]);
    sem_init(&go, 0, 0);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (mmap(REGION, SLOTS * STRIDE, PROT_READ | PROT_WRITE, flags, -1, 0) != REGION) return 70;
    madvise(REGION, SLOTS * STRIDE, MADV_NOHUGEPAGE);
    alarm(120);

    if (!strcmp(mode, "touch")) {
        touch(0, number);
    } else if (!strcmp(mode, "split")) {
        sixty(number * 6 / 10), thirty(number * 3 / 10), ten(number / 10);
    } else if (!strcmp(mode, "family")) {
        /* Ten pages each: the main thread, another thread, a child. */
        touch_ten(NULL);
        pthread_join(start(touch_ten), NULL);
        if (fork() == 0) touch_ten(NULL); else wait(NULL);
    } else if (!strcmp(mode, "late")) {
        touch_ten(NULL), usleep(number * 1000), touch_ten(NULL);
    } else if (!strcmp(mode, "flood")) {
        /* Ends the flood with the recorder stopped, so that no later record can report the loss. */
        kill(getppid(), SIGSTOP), usleep(50000), touch(0, number), kill(getppid(), SIGCONT);
    } else if (!strcmp(mode, "threads") || !strcmp(mode, "growing")) {
        threads(mode[0] == 'g');
    } else if (!strcmp(mode, "children")) {
        children();
    } else {
        return 64;
    }
    return 0;
}
