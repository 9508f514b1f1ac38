// Threads that are hard to watch.
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "../workloads/memory/common.h"

static struct LINE { volatile long hot; volatile int other; volatile short rare; } line;
static long unused LINE, slots[200] LINE;

WORKER(hot_and_rare, line.hot = step; if (step == 0) line.rare = 1)
WORKER(other, line.other = step)

// The threads take turns, as a server's do, and leave the recorder time to run.
static void *count_at_times(void *slot) {
    for (; !run.is_over; usleep(50000))
        for (int step = 0; step < 50000; step++) __atomic_fetch_add((long *)slot, 1, __ATOMIC_RELAXED);
    return NULL;
}

// As a debugger might. New threads inherit them.
static void take_debug_registers(void) {
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT, .size = sizeof attr, .inherit = 1, .exclude_kernel = 1,
                                   .bp_type = HW_BREAKPOINT_W, .bp_addr = (long)&unused, .bp_len = 8};
    for (int slot = 0; slot < 64; slot++) syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static void stop(int signal) { run.is_over = signal; }

int main(int count, char **arguments) {
    pthread_t threads[2];
    read_arguments(count, arguments);
    SHOW(line), SHOW(slots);
    if (is_mode("many")) {
        for (int at = 0; at < 200; at++) pthread_create(&threads[0], NULL, count_at_times, &slots[at]);
        return let_run(), finish();
    }
    if (is_mode("alone")) return signal(SIGALRM, stop), ualarm(run.seconds * 1e6, 0), other(NULL), finish();
    if (is_mode("taken")) take_debug_registers();
    pthread_create(&threads[0], NULL, hot_and_rare, NULL), pthread_create(&threads[1], NULL, other, NULL);
    let_run();
    pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
    return finish();
}
