// Functions with every kind of C++ name.
#define KEEP __attribute__((noipa))

namespace shop {
struct Base { int id = 5; };
struct Cart : Base {
    long items = 3;
    KEEP Cart() {}
    KEEP long add(int count) { return items += count; }
    KEEP long add(const char *name, int count) const { return items + name[0] + count; }
    KEEP long operator+(long more) { return items + more; }
};
template <class T> KEEP T twice(T value) { return value + value; }
KEEP long weigh(const Cart &cart) { return cart.items; }
long limit = 77;
}

KEEP long add(long count) { return count; }

int main() {
    shop::Cart cart;
    long sum = cart.add(2) + cart.add("a", 4) + (cart + 1) + shop::twice(3) + shop::twice(4L) + weigh(cart) + add(1);
    return sum == 0;
}
