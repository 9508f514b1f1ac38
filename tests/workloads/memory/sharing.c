// Threads that share cache lines, truly or falsely, or do not. README.md has the answers.
#include <pthread.h>

#include "common.h"

#define CROWD 200

struct pair { volatile long first, second; };
struct LINE counters { volatile long first, second; } counters;
struct LINE atomics { long first, second; } atomics;
struct LINE wide { volatile int first; char between[56]; volatile int last; } wide;
struct LINE beside { pthread_mutex_t lock; volatile long unrelated; } beside = {PTHREAD_MUTEX_INITIALIZER, 0};
struct LINE settings { volatile long hits, limit; } settings = {0, 7};
struct LINE guarded { pthread_mutex_t lock; long value; } guarded = {PTHREAD_MUTEX_INITIALIZER, 0};
struct padded { volatile long first LINE, second LINE; } padded;
LINE long total;
LINE volatile long slots[CROWD];
// In a section of their own that starts a line, so that they are neighbours whichever way the compiler orders them.
__asm__(".pushsection .data.neighbours, \"aw\"; .balign 64; .popsection");
__attribute__((section(".data.neighbours"))) volatile long left = 1;
__attribute__((section(".data.neighbours"))) volatile long right = 1;

WORKER(count_first, counters.first++)
WORKER(count_second, counters.second++)
WORKER(count_both, counters.first++, counters.second++)
WORKER(store_first, counters.first = step)
WORKER(store_second, counters.second = step)
WORKER(add_first, __atomic_fetch_add(&atomics.first, 1, __ATOMIC_RELAXED))
WORKER(add_second, __atomic_fetch_add(&atomics.second, 1, __ATOMIC_RELAXED))
WORKER(count_left, left++)
WORKER(count_right, right++)
WORKER(pair_first, struct pair *pair = data; pair->first++)
WORKER(pair_second, struct pair *pair = data; pair->second++)
WORKER(wide_first, wide.first++)
WORKER(wide_last, wide.last++)
WORKER(take_lock, pthread_mutex_lock(&beside.lock), pthread_mutex_unlock(&beside.lock))
WORKER(count_unrelated, beside.unrelated++)
WORKER(count_hits, settings.hits++)
WORKER(read_limit, done += settings.limit < 0)
WORKER(read_hits, done += settings.hits < 0)
WORKER(count_slot, ++*(volatile long *)data)
WORKER(add_total, __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED))
WORKER(count_guarded, pthread_mutex_lock(&guarded.lock), guarded.value++, pthread_mutex_unlock(&guarded.lock))
WORKER(padded_first, padded.first++)
WORKER(padded_second, padded.second++)

__attribute__((noinline)) static struct pair *make_pair(void) {
    struct pair *pair = malloc(sizeof *pair);
    pair->first = pair->second = 0;
    return pair;
}

// `second` may be null.
static void together(void *(*first)(void *), void *(*second)(void *), void *data) {
    pthread_t threads[2];
    run.is_over = 0;
    pthread_create(&threads[0], NULL, first, data);
    if (second) pthread_create(&threads[1], NULL, second, data);
    let_run();
    pthread_join(threads[0], NULL);
    if (second) pthread_join(threads[1], NULL);
}

static pthread_barrier_t all_started;

static void *join_crowd(void *slot) {
    pthread_barrier_wait(&all_started);
    return count_slot(slot);
}

static void crowd(void) {
    pthread_t threads[CROWD];
    pthread_barrier_init(&all_started, NULL, CROWD + 1);
    for (int at = 0; at < CROWD; at++) pthread_create(&threads[at], NULL, join_crowd, (void *)&slots[at]);
    pthread_barrier_wait(&all_started);
    let_run();
    for (int at = 0; at < CROWD; at++) pthread_join(threads[at], NULL);
}

#define MODE(name, a, b, first, second) if (is_mode(name)) SHOW(a), SHOW(b), together(first, second, NULL)

int main(int count, char **arguments) {
    read_arguments(count, arguments);
    MODE("globals", counters.first, counters.second, count_first, count_second);
    MODE("stores", counters.first, counters.second, store_first, store_second);
    MODE("atomics", atomics.first, atomics.second, add_first, add_second);
    MODE("neighbours", left, right, count_left, count_right);
    MODE("far-apart", wide.first, wide.last, wide_first, wide_last);
    MODE("mutex-beside", beside.lock, beside.unrelated, take_lock, count_unrelated);
    MODE("writer-readers", settings.hits, settings.limit, count_hits, read_limit);
    MODE("mutex", guarded.lock, guarded.value, count_guarded, count_guarded);
    MODE("padded", padded.first, padded.second, padded_first, padded_second);
    MODE("read-only", settings.hits, settings.limit, read_hits, read_limit);
    MODE("single", counters.first, counters.second, count_both, NULL);
    if (is_mode("counter")) SHOW(total), together(add_total, add_total, NULL);
    if (is_mode("crowd")) SHOW(slots), crowd();
    if (is_mode("heap")) {
        struct pair *pair = make_pair();
        SHOW(pair->first), SHOW(pair->second), together(pair_first, pair_second, pair);
        free(pair);
    }
    if (is_mode("in-turn")) {
        run.seconds /= 2;
        SHOW(counters.first), SHOW(counters.second);
        together(count_first, NULL, NULL), together(count_second, NULL, NULL);
    }
    return finish();
}
