#include <stdlib.h>

struct account {
	long id;
	struct { int low, high; } limits;
	long balance;
};

__attribute__((noinline)) void step(struct account *account, long amount) {
	account->balance += amount; __sync_synchronize(); /* Slow, so that samples fall here on any CPU. */
}

__attribute__((noinline)) long spin(struct account *account, long turns) {
	do
		step(account, turns);
	while (--turns);
	return account->id;
}

int main(int count, char **words) {
	return spin(calloc(1, sizeof(struct account)), atol(words[count - 1]));
}
