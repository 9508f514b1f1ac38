// What the C and C++ workloads share: their arguments, their clock and what they print.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE __attribute__((aligned(64)))
#define SHOW(data) printf("%s %p\n", #data, (void *)&(data))
// Defines a thread's function, which repeats a statement until time is up. It may use `data` and `step`.
#define WORKER(name, ...)                                                 \
    __attribute__((noinline)) static void *name(void *data) {             \
        long done = 0;                                                    \
        (void)data;                                                       \
        for (; !run.is_over; done++)                                      \
            for (long step = 0; step < 1000; step++) { __VA_ARGS__; }     \
        __atomic_fetch_add(&run.rounds, done, __ATOMIC_RELAXED);          \
        return NULL;                                                      \
    }

// Nothing writes to this line until the end.
static struct LINE {
    volatile int is_over;
    long rounds;
    const char *mode;
    double seconds;
} run;

static inline void read_arguments(int count, char **arguments) {
    run.mode = count > 1 ? arguments[1] : "";
    run.seconds = count > 2 ? atof(arguments[2]) : 0.5;
}

static inline int is_mode(const char *name) { return !strcmp(run.mode, name); }

static inline void let_run(void) {
    fflush(stdout);
    usleep(run.seconds * 1e6);
    run.is_over = 1;
}

static inline int finish(void) {
    if (!run.is_over) return fprintf(stderr, "no mode is called '%s'\n", run.mode), 2;
    return printf("rounds %ld\n", run.rounds), 0;
}
