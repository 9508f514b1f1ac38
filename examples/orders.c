// Two threads add up orders, slowly. docs/memory.md finds out why; -DAPART and -DCOMPACT are its fixes.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { ORDERS = 1 << 20, PASSES = 100 };

struct order {
    long id;
#ifdef COMPACT
    char *address;
#else
    char address[116];
#endif
    long cents;
};

struct tally {
#ifdef APART
    _Alignas(64)
#endif
    _Atomic long cents;
};

static struct order *orders;
static _Alignas(64) struct tally tallies[2];

static void *add_up(void *argument) {
    struct tally *tally = argument;
    for (int pass = 0; pass < PASSES; pass++)
        for (struct order *order = orders; order < orders + ORDERS; order++)
            tally->cents += order->cents;
    return NULL;
}

int main(void) {
    orders = calloc(ORDERS, sizeof *orders);
    for (long id = 0; id < ORDERS; id++) orders[id] = (struct order){.id = id, .cents = id % 1000};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, add_up, &tallies[i]);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    printf("%ld\n", tallies[0].cents + tallies[1].cents);
}
