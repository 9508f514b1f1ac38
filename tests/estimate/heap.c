// Uses one heap object after another, each from a function of its own.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAKER(name, ...) \
    __attribute__((noinline)) char *name(char *object) { __VA_ARGS__; return *(volatile char *)object = 1, object; }

MAKER(by_malloc, object = malloc(100))
MAKER(by_calloc, object = calloc(30, 10))
MAKER(by_realloc, object = realloc(object, 1 << 20))
MAKER(by_memalign, void *place; if (posix_memalign(&place, 256, 700)) abort(); object = place)
MAKER(by_thread, object = malloc(100))

__attribute__((noinline)) static void use(const char *name, char *object, int offset) {
    printf("%s %p\n", name, object + offset), fflush(stdout);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        for (int step = 0; step < 10000; step++) __atomic_fetch_add(object + offset, 1, __ATOMIC_SEQ_CST);
}

static void *in_thread(void *unused) { return use("thread", by_thread(unused), 40), NULL; }

int main(void) {
    char *volatile first = by_malloc(NULL);
    use("malloc", first, 40);
    char *second = by_calloc(NULL);
    use("calloc", second, 40);
    use("realloc", by_realloc(second), 48);
    char *aligned = by_memalign(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL), pthread_join(thread, NULL);
    // The allocator keeps a small block mapped, and uses only its start.
    free(first), use("freed", first, 48);
    if (fork() == 0) return use("inherited", aligned, 40), 0;
    return wait(NULL) < 0;
}
