// Programs whose stacks are known. It is C and C++ alike. Usage: workload MODE MILLISECONDS
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FUNCTION __attribute__((noipa))
// After a call, so that it is not a jump.
#define KEEP_FRAME() __asm__ volatile("")

static volatile long sink;
static volatile sig_atomic_t is_over;
static long milliseconds;

FUNCTION static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// By CPU time, so that a busy machine gives as many samples.
static void *end_in_time(void *unused) {
  while (seconds(CLOCK_PROCESS_CPUTIME_ID) < milliseconds / 1e3) usleep(10000);
  is_over = 1;
  return unused;
}

FUNCTION void spin(void) {
  while (!is_over) sink = sink + 1;
}

FUNCTION void recurse(int depth, void (*leaf)(void)) {
  volatile char room[160];
  room[0] = 0;
  depth > 1 ? recurse(depth - 1, leaf) : leaf();
  sink = room[0];
}

// Most of the time here is in prologues, epilogues and functions that have no frame.
// The division gives the leaf a fair share of samples on any CPU.
FUNCTION long frameless(long value) { return 1000000007 / (value | 1) + 1; }
FUNCTION long framed(long value) { return frameless(value) + frameless(value + 1); }
FUNCTION long resized(long value) {
  volatile char *room = (volatile char *)alloca(16 + (value & 64));
  room[0] = 1;
  return framed(value) + room[0];
}
FUNCTION long aligned(long value) {
  volatile char room[64] __attribute__((aligned(64)));
  room[0] = 1;
  return resized(value) + room[0];
}
FUNCTION void tiny(void) {
  while (!is_over) sink = aligned(sink);
}

// Through the PLT and the vdso.
FUNCTION void library(void) {
  static const char *volatile text = "";
  while (!is_over) {
    for (int index = 0; index < 20; index++) sink = strlen(text);
    sink = seconds(CLOCK_MONOTONIC);
  }
}

FUNCTION int compare(const void *first, const void *second) {
  for (int index = 0; index < 50; index++) sink = sink + 1;
  return *(const int *)first - *(const int *)second;
}
FUNCTION void sort(void) {
  int values[100];
  while (!is_over) {
    for (int index = 0; index < 100; index++) values[index] = index * 37 % 101;
    qsort(values, 100, sizeof *values, compare);
  }
}

FUNCTION void handler(int number) {
  spin();
  sink = number;
}
FUNCTION void interrupted(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  KEEP_FRAME();
}

FUNCTION void interrupted_elsewhere(void) {
  stack_t stack = {malloc(1 << 18), 0, 1 << 18};
  struct sigaction action;
  memset(&action, 0, sizeof action);
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK;
  sigaltstack(&stack, 0), sigaction(SIGUSR1, &action, 0), raise(SIGUSR1);
  KEEP_FRAME();
}

FUNCTION void *in_thread(void *unused) {
  recurse(5, spin);
  return unused;
}

// Two ways down, alike in every address. Only the leaf says which was taken.
static long leaf_steps;
FUNCTION void left_leaf(void) {
  for (long step = 0; step < leaf_steps && !is_over; step++) sink = sink + 1;
}
FUNCTION void right_leaf(void) {
  for (long step = 0; step < leaf_steps && !is_over; step++) sink = sink + 2;
}
FUNCTION void left(void) {
  recurse(1000, left_leaf);
  KEEP_FRAME();
}
FUNCTION void right(void) {
  recurse(1000, right_leaf);
  KEEP_FRAME();
}
FUNCTION void both_ways(long left_steps, long right_steps) {
  while (!is_over) leaf_steps = left_steps, left(), leaf_steps = right_steps, right();
}

// A page fault, and a place for a breakpoint, under a callback in a signal handler.
FUNCTION void test_point(void) {
  *(volatile char *)mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}
FUNCTION int compare_at_point(const void *first, const void *second) {
  recurse(3, test_point);
  return first < second;
}
FUNCTION void handler_at_point(int number) {
  int values[2] = {number, 0};
  qsort(values, 2, sizeof *values, compare_at_point);
}

FUNCTION void spin_for(double time) {
  for (double end = seconds(CLOCK_MONOTONIC) + time; seconds(CLOCK_MONOTONIC) < end;)
    for (int index = 0; index < 2000; index++) sink = sink + 1;
}
FUNCTION void long_sleep(double time) {
  usleep(time * 1e6);
  KEEP_FRAME();
}
FUNCTION void short_sleep(double time) {
  struct timespec span = {0, (long)(time * 1e9)};
  nanosleep(&span, 0);
}
FUNCTION void sleep_through(void) {
  long_sleep(milliseconds / 1e3);
  KEEP_FRAME();
}
// Spins for 30% of the time and sleeps for 50% and 20%, then prints the seconds that each really took.
FUNCTION void wall(double round) {
  double spent[3] = {0, 0, 0}, shares[3] = {0.3, 0.5, 0.2};
  void (*parts[3])(double) = {spin_for, long_sleep, short_sleep};
  for (int count = milliseconds / 1e3 / round; count > 0; count--)
    for (int part = 0; part < 3; part++) {
      double start = seconds(CLOCK_MONOTONIC);
      parts[part](round * shares[part]);
      spent[part] += seconds(CLOCK_MONOTONIC) - start;
    }
  fprintf(stderr, "spent %f %f %f\n", spent[0], spent[1], spent[2]);
}

int main(int count, char **words) {
  if (count != 3) return 2;
  pthread_t timer, worker;
  milliseconds = atol(words[2]);
#define MODE(name) if (!strcmp(words[1], name))
  MODE("wall") return wall(0.1), 0;
  MODE("quick-wall") return wall(0.002), 0;
  MODE("deep-sleep") return recurse(600, sleep_through), 0;
  MODE("point") return signal(SIGUSR1, handler_at_point), raise(SIGUSR1), 0;
  pthread_create(&timer, 0, end_in_time, 0);
  MODE("unlink") unlink(words[0]), spin();
  MODE("spin") spin();
  MODE("deep") recurse(200, spin);
  MODE("huge") recurse(1000, spin);
  MODE("tiny") tiny();
  MODE("library") library();
  MODE("sort") sort();
  MODE("signal") interrupted();
  MODE("signal-stack") interrupted_elsewhere();
  MODE("thread") pthread_create(&worker, 0, in_thread, 0), pthread_join(worker, 0);
  MODE("slow-ways") both_ways(400000000, 400000000);
  MODE("quick-ways") both_ways(100000, 100000);
  MODE("brief-way") both_ways(100000000, 1000000);
  return !is_over;
}

#ifdef __cplusplus
}
#endif
