// Threads that share cache lines through the standard library's types. README.md has the answers.
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "common.h"

struct Slot { std::atomic<long> count{0}; };
struct alignas(64) PaddedSlot { std::atomic<long> count{0}; };
struct alignas(64) Queue { std::atomic<int> pushed{0}, popped{0}; };

WORKER(count_slot, static_cast<Slot *>(data)->count.fetch_add(1, std::memory_order_relaxed))
WORKER(count_padded, static_cast<PaddedSlot *>(data)->count.fetch_add(1, std::memory_order_relaxed))
WORKER(push, static_cast<Queue *>(data)->pushed.store(step, std::memory_order_release))
WORKER(pop, static_cast<Queue *>(data)->popped++)
WORKER(count_pushes, static_cast<Queue *>(data)->pushed++)

static void together(void *(*first)(void *), void *its_data, void *(*second)(void *), void *other_data) {
    std::thread one(first, its_data), other(second, other_data);
    let_run();
    one.join(), other.join();
}

int main(int count, char **arguments) {
    read_arguments(count, arguments);
    if (is_mode("vector")) {
        std::vector<Slot> slots(2);
        SHOW(slots[0]), SHOW(slots[1]), together(count_slot, &slots[0], count_slot, &slots[1]);
    }
    if (is_mode("padded")) {
        std::vector<PaddedSlot> slots(2);
        SHOW(slots[0]), SHOW(slots[1]), together(count_padded, &slots[0], count_padded, &slots[1]);
    }
    auto queue = std::make_unique<Queue>();
    if (is_mode("members")) SHOW(queue->pushed), SHOW(queue->popped), together(push, queue.get(), pop, queue.get());
    if (is_mode("counter")) SHOW(queue->pushed), together(count_pushes, queue.get(), count_pushes, queue.get());
    return finish();
}
