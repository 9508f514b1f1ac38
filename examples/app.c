// The program that the manual's examples profile. It waits for its input, and then parses and evaluates it in rounds.
// With -DFAST, parsing takes a quarter of the time.

#include <stdlib.h>
#include <unistd.h>

#ifndef ROUNDS
#define ROUNDS 100
#endif

#ifdef FAST
enum { PARSE_STEPS = 500000 };
#else
enum { PARSE_STEPS = 2000000 };
#endif

#define OWN_FRAME __attribute__((noinline))

volatile unsigned long result = 1;

OWN_FRAME void load(int rounds) {
    result += usleep(1000 * rounds);
}

OWN_FRAME void parse(void) {
    unsigned long state = result;
    for (long step = 0; step < PARSE_STEPS; step++)
        state = (state ^ state >> 7) * 0x9e3779b97f4a7c15;
    result = state;
}

OWN_FRAME unsigned long hash(unsigned long state) {
    for (long step = 0; step < 1000000; step++)
        state = (state ^ state >> 9) * 0xbf58476d1ce4e5b9;
    return state;
}

OWN_FRAME void evaluate(void) {
    result = hash(result);
}

int main(int argc, char **argv) {
    int rounds = argc > 1 && atoi(argv[1]) > 0 ? atoi(argv[1]) : ROUNDS;
    load(rounds);
    for (int round = 0; round < rounds; round++) {
        parse();
        evaluate();
    }
    return 0;
}
