// One thread that waits for memory because of how its data is laid out. README.md has the answers.
#include <pthread.h>

#include "common.h"

#define COUNT (1 << 18)

struct particle { double position[3], velocity[3]; char name[88]; long mass; long charge; char notes[104]; };
struct node { long key; struct node *next; char payload[112]; };

static struct particle *particles;
static struct node *nodes;

// The order defeats the prefetcher. `charge` shares the line that `mass` brings in.
__attribute__((noinline)) static long weigh(const struct particle *all, unsigned long *seed) {
    long sum = 0;
    unsigned long at = *seed;
    for (int step = 0; step < 1000; step++) {
        at = at * 6364136223846793005 + 1442695040888963407;
        const struct particle *particle = &all[at >> 32 & (COUNT - 1)];
        sum += particle->mass;
        if (step % 64 == 0) sum += particle->charge;
    }
    return *seed = at, sum;
}

__attribute__((noinline)) static struct node *follow(struct node *node) {
    for (int step = 0; step < 1000; step++) node = node->next;
    return node;
}

static void *weigh_all(void *sum) {
    for (unsigned long seed = 1; !run.is_over; run.rounds++) *(long *)sum += weigh(particles, &seed);
    return NULL;
}

static void *follow_all(void *sum) {
    for (struct node *node = nodes; !run.is_over; run.rounds++) node = follow(node), *(long *)sum += node->key;
    return NULL;
}

__attribute__((noinline)) static void make_particles(void) {
    particles = calloc(COUNT, sizeof *particles);
    for (long at = 0; at < COUNT; at += 4096 / sizeof *particles) particles[at].mass = at;
}

// Any odd increment with this multiplier visits every node.
__attribute__((noinline)) static void make_nodes(void) {
    nodes = calloc(COUNT, sizeof *nodes);
    for (long at = 0; at < COUNT; at++) nodes[at].next = &nodes[(at * 1664525 + 1013904223) % COUNT];
}

static void work(void *(*function)(void *)) {
    pthread_t thread;
    long sum = 0;
    pthread_create(&thread, NULL, function, &sum);
    let_run();
    pthread_join(thread, NULL);
}

int main(int count, char **arguments) {
    read_arguments(count, arguments);
    if (is_mode("hot-field")) make_particles(), SHOW(particles[0].mass), SHOW(particles[COUNT]), work(weigh_all);
    if (is_mode("chase")) make_nodes(), SHOW(nodes[0].next), SHOW(nodes[COUNT]), work(follow_all);
    return finish();
}
