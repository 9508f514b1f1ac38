// Makes code at run time, twice at one address, and lists it. Usage: generated MODE [wait]
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// Counts its argument down to zero, with no frame.
#ifdef __x86_64__
static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
#define PAGE 65536

static uint64_t now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static inline __attribute__((always_inline)) void run(void (*function)(long), uint64_t milliseconds) {
  for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000; now(CLOCK_THREAD_CPUTIME_ID) < end;)
    function(2000000);
}
__attribute__((noipa)) void calls_first(void (*function)(long)) { run(function, 300); }
__attribute__((noipa)) void calls_second(void (*function)(long)) { run(function, 150); }

static void list_in_dump(FILE *dump, void *address, const char *name) {
  static uint64_t index;
  uint32_t head[] = {0, 56 + strlen(name) + 1 + sizeof code}, task[] = {getpid(), getpid()};
  uint64_t time = now(CLOCK_MONOTONIC), place[] = {(uint64_t)address, (uint64_t)address, sizeof code, index++};
  fwrite(head, sizeof head, 1, dump), fwrite(&time, 8, 1, dump), fwrite(task, sizeof task, 1, dump);
  fwrite(place, sizeof place, 1, dump), fwrite(name, strlen(name) + 1, 1, dump), fwrite(code, sizeof code, 1, dump);
}

// In pages of its own, so that those can be replaced.
__attribute__((noipa, aligned(PAGE), section(".text.moved"))) void moved_function(long steps) {
  for (volatile long step = 0; step < steps; step++) {}
}
__asm__(".pushsection .text.moved, 1\n.balign 65536\n.skip 65536\n.popsection");

static void move_onto_anonymous_memory(void) {
  static char copy[PAGE];
  void *own = (void *)moved_function;
  memcpy(copy, own, PAGE);
  mmap(own, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  memcpy(own, copy, PAGE);
  mprotect(own, PAGE, PROT_READ | PROT_EXEC);
}

int main(int count, char **words) {
  const char *mode = words[1];
  if (!strcmp(mode, "moved")) {
    move_onto_anonymous_memory();
    if (count > 2) puts("ready"), fflush(stdout);
    do calls_first(moved_function);
    while (count > 2);
    return 0;
  }
  char path[64];
  int is_dump = !strcmp(mode, "dump"), is_late = !strcmp(mode, "late"), is_renewed = !strcmp(mode, "renewed");
  int is_buffered = !strcmp(mode, "buffered"), is_map = !strcmp(mode, "map") || is_renewed || is_buffered;
  snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
  FILE *list = is_dump || is_map ? fopen(path, "w+") : 0;
  if (is_dump) {
    uint32_t header[10] = {0x4a695444, 1, 40, 0, 0, getpid()};
    fwrite(header, sizeof header, 1, list), fflush(list);
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(list), 0);
  }
  char *address = mmap(0, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(address, code, sizeof code);
  __builtin___clear_cache(address, address + sizeof code);
  for (int round = 0; round < 2; round++) {
    const char *name = round ? "second tenant" : "first tenant";
    // A jitdump is left in its buffer until the exit, as V8 does.
    if (is_dump) list_in_dump(list, address, name);
    if (is_renewed && round) unlink(path), list = fopen(path, "w");
    if (is_map) fprintf(list, "%lx %zx %s\n", (unsigned long)address, sizeof code, name);
    if (is_map && !is_buffered) fflush(list);
    (round ? calls_second : calls_first)((void (*)(long))address);
  }
  if (is_late) fprintf(fopen(path, "w"), "0x%lx 0x%zx late tenant\n", (unsigned long)address, sizeof code);
  fprintf(stderr, "listed in %s\n", path);
  return 0;
}
