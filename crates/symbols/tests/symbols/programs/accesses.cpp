// Marked as accesses.c is.
#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#define KEEP __attribute__((noinline))

namespace app {
struct Counter { std::atomic<long> hits, misses; };
struct Particle { double x, y, z; float mass; char name[44]; };
struct Shape { virtual ~Shape() {} long sides; };
struct Square : Shape { long width; KEEP long area() const; };
struct Board { long turn; std::array<std::atomic<int>, 8> scores; std::vector<Particle> pieces; };

long Square::area() const {
    long area = width; // => app::Square; width; this
    return area * sides; // => app::Square; sides; this
}

KEEP void by_reference(std::vector<Counter> &counters, int id) {
    for (int i = 0; i < 1000; i++)
        counters[id].misses.fetch_add(1, std::memory_order_relaxed); // => app::Counter; misses; counters
}

KEEP void shared(std::shared_ptr<Counter> counter) {
    counter->misses++; // => app::Counter; misses; counter
}

KEEP void unique(const std::unique_ptr<Counter[]> &counters, int id) {
    counters[id].hits++; // => app::Counter; hits; counters
}

KEEP void in_an_array(Board &board, int id) {
    board.scores[id]++; // => app::Board; scores[]; board
}

KEEP double range_for(const Board *board) {
    double sum = 0;
    for (const auto &piece : board->pieces)
        sum += piece.mass; // => app::Particle; mass; board->pieces
    return sum;
}

KEEP double own_vector(std::vector<Particle> (*make)()) {
    std::vector<Particle> particles = make();
    double sum = 0;
    for (int round = 0; round < 100; round++)
        for (size_t i = 0; i < particles.size(); i++)
            sum += particles[i].z; // => app::Particle; z; particles
    return sum;
}

KEEP double in_a_list(const std::list<Particle> &all) {
    double sum = 0;
    for (const Particle &particle : all)
        sum += particle.y; // => app::Particle; y; *
    return sum;
}

KEEP void captured(int count) {
    std::vector<std::atomic<long>> slots(count);
    auto counters = std::make_unique<Counter[]>(count);
    std::thread first([&slots, count] {
        for (int i = 0; i < 1000; i++)
            slots[count - 1]++; // => std::atomic<long int>; ; slots
    });
    std::thread second([&](int id) {
        for (int i = 0; i < 1000; i++)
            counters[id].misses += 2; // => app::Counter; misses; counters
    }, 0);
    first.join();
    second.join();
}
}

app::Square square;

int main() { return 0; }
