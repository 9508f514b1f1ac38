// Threads that fight over the kernel's locks: the address space's, and one pipe's. They also sleep, and move.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, SIZE = 1 << 20 };
static int rounds, ends[2];

static void *work(void *number) {
    char block[4096] = {0};
    pthread_setname_np(pthread_self(), "worker");
    for (int round = 0; round < rounds; round++) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(((long)number + round / 4) % 2, &cpus);
        sched_setaffinity(0, sizeof cpus, &cpus);
        munmap(mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), SIZE);
        if (write(ends[1], block, sizeof block) < 0 || read(ends[0], block, sizeof block) < 0) abort();
        if (round % 3 == 0) usleep(500);
    }
    return 0;
}

int main(int count, char **words) {
    pthread_t threads[THREADS];
    rounds = count > 1 ? atoi(words[1]) : 10;
    if (pipe(ends)) return 1;
    for (long number = 0; number < THREADS; number++) pthread_create(&threads[number], 0, work, (void *)number);
    for (int number = 0; number < THREADS; number++) pthread_join(threads[number], 0);
}
