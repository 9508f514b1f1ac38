/* Splits its time 60/30/10 between three functions. It is also C++, where they are in a namespace. */
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
namespace split {
#endif

volatile uint64_t sink;

/* Each step waits for the last, so a step takes the same time wherever the loop is placed. */
static inline __attribute__((always_inline)) uint64_t churn(uint64_t steps) {
    uint64_t state = 1;
    for (uint64_t step = 0; step < steps; step++) state = ((state ^ state >> 7) * 0x9e3779b97f4a7c15u) ^ step;
    return state;
}

/* The volatile local gives each a stack frame; some compilers leave the frame pointer alone without one. */
#define SPIN(name, units) \
    __attribute__((noinline)) void name(uint64_t unit) { volatile uint64_t steps = units * unit; sink = churn(steps); }

SPIN(sixty, 6)
SPIN(thirty, 3)
SPIN(ten, 1)

__attribute__((noinline)) void forty(uint64_t unit) {
    thirty(unit);
    ten(unit);
    sink = 0;
}

#ifdef __cplusplus
}
using namespace split;
#endif

int main(int count, char **args) {
    uint64_t base = count > 1 ? strtoull(args[1], 0, 10) : 150000;
    for (uint64_t round = 0; round < 200; round++) {
        sixty(base + round * base / 200);
        forty(base + round * base / 200);
    }
    return 0;
}
