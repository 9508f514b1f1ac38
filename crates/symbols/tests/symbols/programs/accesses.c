// The code of each paragraph must have the accesses that are marked `type; field; variable`, where `*` is any name,
// and none to a field that it does not mention. One that is marked `nothing` may access only its parameters.
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

struct stats { long hits, misses; };
struct particle { double x, y, z; float mass; char name[44]; };
struct node { long key; struct node *next; struct stats stats; };
struct list { int length; struct node *head; };
struct table { long used; struct stats slots[8]; int spare[5]; char text[]; };
struct shared { pthread_mutex_t lock; atomic_long count; volatile long each[4]; };
struct job { int id; long rounds; volatile long *counts; struct shared *shared; };
struct link { struct link *next, *previous; };
struct item { long weight; struct link link; };
union word { long whole; double real; };
typedef struct { unsigned ready : 1, level : 7; short rest; } flags_t;

struct stats per_thread[16];
struct particle particles[1000];
volatile long *counts;
long grid[64][64];

KEEP void through_void(void *argument) {
    volatile struct stats *mine = argument;
    for (int i = 0; i < 1000; i++)
        mine->misses++; // => struct stats; misses; mine
}

KEEP void through_a_job(void *argument) {
    struct job *job = argument;
    for (long i = 0; i < job->rounds; i++) {
        job->counts[job->id]++; // => long; ; job->counts
        job->shared->each[job->id]++; // => struct shared; each[]; job->shared
        atomic_fetch_add(&job->shared->count, 1); // => struct shared; count; job->shared
    }
}

KEEP void hoisted(void *argument) {
    volatile long *mine = &counts[(long)argument];
    for (int i = 0; i < 1000; i++)
        ++*mine; // => long; ; counts
}

KEEP void global_by_index(int id) {
    per_thread[id].misses++; // => struct stats; misses; per_thread
    per_thread[3].hits = id; // => struct stats; hits; per_thread
}

KEEP double global_walk(void) {
    double sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += particles[i].mass; // => struct particle; mass; particles
    return sum;
}

KEEP double walk(const struct particle *all, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += all[i].z; // => struct particle; z; all
    return sum;
}

KEEP void walk_backwards(struct particle *all, int count) {
    for (int i = count - 1; i > 0; i--)
        all[i].y = // => struct particle; y; all
            all[i - 1].mass; // => struct particle; mass; all
}

KEEP double scattered(const struct particle *all, const unsigned *order, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        unsigned at = order[i]; // => unsigned int; ; order
        sum += all[at].mass; // => struct particle; mass; all
    }
    return sum;
}

KEEP long chase(struct list *list) {
    long sum = 0;
    for (struct node *node = list->head; node; node = node->next)
        sum += node->stats.misses; // => struct node; stats.misses; *
    return sum;
}

KEEP void inner_arrays(struct table *table, int i, long j) {
    table->slots[i].misses++; // => struct table; slots[].misses; table
    table->slots[2].hits = j; // => struct table; slots[2].hits; table
    table->spare[j] = i; // => struct table; spare[]; table
    table->text[j] = 0; // => struct table; text[]; table
}

static inline __attribute__((always_inline)) void bump(long *counter) {
    ++*counter; // => struct node; stats.hits; node
}
KEEP void through_a_helper(struct node *node) { bump(&node->stats.hits); }

KEEP struct node *find(struct list *list) { return list->head; }

KEEP long from_a_call(struct list *list) {
    return find(list)->stats.hits; // => struct node; stats.hits; *
}

KEEP double allocated(size_t count, void (*fill)(void *)) {
    struct particle *all = malloc(count * sizeof *all);
    double sum = 0;
    fill(all);
    for (int round = 0; round < 100; round++)
        for (size_t i = 0; i < count; i += 3)
            sum += all[i].y; // => struct particle; y; all
    return sum;
}

KEEP long columns(int count) {
    long sum = 0;
    for (int column = 0; column < count; column++)
        for (int row = 0; row < 64; row++)
            sum += grid[row][column]; // => long; ; grid
    return sum;
}

KEEP long on_the_stack(int i, void (*fill)(void *)) {
    struct stats local[8];
    fill(local);
    return local[i].misses; // => struct stats; misses; local
}

KEEP long in_a_switch(struct node *node, int how) {
    switch (how) {
    case 0: return node->key * 3;
    case 1: return node->stats.hits + 7; // => struct node; stats.hits; node
    case 2: return node->next->key; // => struct node; key; node->next
    case 3: return node->key - 9;
    case 4: return node->stats.misses / 5;
    case 5: return node->key << 2;
    }
    return 0;
}

KEEP void bit_fields(flags_t *flags) {
    flags->ready = 1; // => flags_t; ready|level; flags
}

KEEP double in_a_union(union word *word) {
    return word->real; // => union word; ; word
}

KEEP long from_bytes(char *bytes, long at) {
    volatile struct stats *stats = (struct stats *)(bytes + at);
    return stats->misses; // => struct stats; misses; stats
}

KEEP long container(struct link *link) {
    return ((struct item *)((char *)link - offsetof(struct item, link)))->weight; // => nothing
}

KEEP long after_a_header(struct link *link) {
    return *(long *)(link + 1); // => nothing
}

KEEP long by_an_offset(struct stats *stats, long offset) {
    return *(long *)((char *)stats + offset); // => nothing
}

struct two { long left[9], right[9]; };
KEEP long either_array(struct two *two, int how, long offset) {
    return (how ? two->left : two->right)[offset]; // => nothing
}

KEEP long cast_bytes(char *bytes) {
    return ((struct stats *)bytes)->misses; // => nothing
}

KEEP static void *only_a_cast(void *argument) {
    ((volatile struct stats *)argument)->misses++; // => struct stats; misses; rows
    return NULL;
}

KEEP static void *one_cell(void *argument) {
    volatile long *mine = argument;
    ++*mine; // => long; ; cells
    return NULL;
}

KEEP static void *given_two_types(void *argument) {
    ++*(volatile long *)argument; // => nothing
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    struct stats *rows = calloc(count, sizeof *rows);
    long *cells = calloc(count, sizeof *cells);
    for (int i = 0; i < count; i++) {
        pthread_create(&thread, NULL, only_a_cast, &rows[i]);
        pthread_create(&thread, NULL, one_cell, cells + i);
    }
    pthread_create(&thread, NULL, given_two_types, rows);
    return pthread_create(&thread, NULL, given_two_types, particles);
}
