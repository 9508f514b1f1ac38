/* Touches as many pages as its first argument says. With a second, it also spends that many steps in `planted`. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

volatile unsigned long sink;

__attribute__((noinline)) void planted(long steps) {
    while (steps--) sink = sink * 31 + steps;
}

int main(int count, char **args) {
    long page = sysconf(_SC_PAGESIZE), size = atol(args[1]) * page;
    volatile char *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += page) memory[at] = 1;
    if (count > 2) planted(atol(args[2]));
    return 0;
}
