/* Hard cases for the recorder: `stress MODE NUMBER [wait]`. Each hit is one write to a word at a fixed address, and the
   last line says how many there were, so a recording of a watchpoint has one right answer. With `wait`, it prints
   `ready` and goes on at SIGUSR1. The same file is also built as the library `stress.so`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORD ((volatile long *)0x2000000000)
#define MAX_THREADS 4000
#define KEEP __attribute__((noinline))

static long number;
static int waits;
static char *program;
static atomic_long hits;
static sigset_t go;
static pthread_barrier_t all_there;

static void require(int condition) {
    if (!condition) perror("stress"), exit(70);
}

KEEP void hit(long times) {
    for (long i = 0; i < times; i++) *WORD = i;
    hits += times;
}

static long microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEEP void spin(long length) {
    for (long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + length; microseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 10000; i++) {}
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static void begin(void) {
    int signal;
    if (waits) say_ready(), sigwait(&go, &signal);
}

static pthread_t start(void *(*body)(void *), long argument) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    require(!pthread_create(&thread, &small, body, (void *)argument));
    return thread;
}

static void *hit_at_once(void *times) {
    hit((long)times);
    return NULL;
}

static void *hit_together(void *times) {
    pthread_barrier_wait(&all_there);
    return hit_at_once(times);
}

static void *sleep_a_little(void *length) {
    pthread_barrier_wait(&all_there);
    usleep((long)length);
    return NULL;
}

/* `number` threads that are all alive at once. */
static void threads(void) {
    static pthread_t all[MAX_THREADS];
    require(number <= MAX_THREADS && !pthread_barrier_init(&all_there, NULL, number + 1));
    for (long i = 0; i < number; i++) all[i] = start(hit_together, 5);
    begin();
    pthread_barrier_wait(&all_there);
    for (long i = 0; i < number; i++) pthread_join(all[i], NULL);
}

/* One process that hits once, as a copy of this one or as a new program. */
static void child(int execs) {
    int status;
    if (fork() == 0) {
        if (execs) execl(program, program, "child", "1", NULL), _exit(70);
        hit(1), _exit(0);
    }
    require(wait(&status) > 0 && status == 0);
    hits++;
}

/* Loads a new copy of the library, and runs code in it. */
static void *run_copy(const char *path, long length) {
    unlink(path);
    int from = open("stress.so", O_RDONLY), to = open(path, O_WRONLY | O_CREAT, 0755);
    while (sendfile(to, from, NULL, 1 << 20) > 0) {}
    close(from), close(to);
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL);
    ((void (*)(long))dlsym(library, "spin"))(length);
    ((void (*)(long))dlsym(library, "hit"))(1);
    hits++;
    return library;
}

static int is_stopped(pid_t pid) {
    char path[64], state = 0;
    sprintf(path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    require(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && !fclose(file));
    return state == 'T';
}

/* Hits and maps code `number` times while the recorder is stopped, so that no later record can tell of the loss. */
static void flood(void) {
    kill(getppid(), SIGSTOP);
    while (!is_stopped(getppid())) usleep(1000);
    hit(number);
    for (long i = 0; i < number; i++) munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    kill(getppid(), SIGCONT);
}

KEEP static void hit_with_deep_stack(void) {
    volatile char frame[70000];
    memset((char *)frame, 1, sizeof frame);
    for (long i = 0; i < number; i += 20) hit(20), usleep(100);
}

/* Rounds of new threads, processes and files, one for each byte of standard input and each ended by a line. After
   each it rests `number` times as long as it worked. */
static void churn(void) {
    /* A new thread on another CPU would wait for its turn there. */
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    require(!sched_setaffinity(0, sizeof here, &here));
    alarm(0);
    say_ready();
    for (char order; read(0, &order, 1) == 1;) {
        long began = microseconds(CLOCK_MONOTONIC);
        for (long i = 0; i < 1000; i++) pthread_join(start(hit_at_once, i % 20 == 0), NULL);
        for (long i = 0; i < 10; i++) child(i % 2);
        dlclose(run_copy("./copy.so", 2000));
        usleep(number * (microseconds(CLOCK_MONOTONIC) - began));
        say_ready();
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return 64;
    const char *mode = argv[1];
    char path[64];
    program = argv[0], number = atol(argv[2]), waits = argc > 3;
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    require(mmap((void *)WORD, 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == WORD);
    alarm(300);

    if (!strcmp(mode, "child")) {
        return hit(number), 0;
    } else if (!strcmp(mode, "hits")) {
        begin(), hit(number);
    } else if (!strcmp(mode, "spin")) {
        begin(), spin(number * 1000);
    } else if (!strcmp(mode, "threads")) {
        threads();
    } else if (!strcmp(mode, "forks") || !strcmp(mode, "execs")) {
        begin();
        for (long i = 0; i < number; i++) child(mode[0] == 'e' || i % 10 == 0);
    } else if (!strcmp(mode, "flood")) {
        flood();
    } else if (!strcmp(mode, "deep")) {
        hit_with_deep_stack();
    } else if (!strcmp(mode, "churn")) {
        churn();
    } else if (!strcmp(mode, "libraries")) {
        for (long i = 0; i < number; i++) sprintf(path, "./copy%ld.so", i), run_copy(path, 0);
    } else if (!strcmp(mode, "shrinking")) {
        /* Each copy is cut a little later than the last, to meet the recorder at every step of reading it. */
        for (long i = 0; i < number; i++) {
            sprintf(path, "./copy%ld.so", i), dlclose(run_copy(path, 0));
            usleep(i * 200);
            require(!truncate(path, i % 2 * 4096));
        }
    } else if (!strcmp(mode, "dying")) {
        /* Its threads end one by one, and after `number` milliseconds, the rest at once. */
        pthread_barrier_init(&all_there, NULL, 101);
        for (long i = 0; i < 100; i++) start(sleep_a_little, i * number * 15);
        say_ready(), pthread_barrier_wait(&all_there), usleep(number * 1000), _exit(0);
    } else {
        return 64;
    }
    printf("%ld\n", (long)hits);
    return 0;
}
