/* Calls `tick` 100 times in each of 3 threads of 2 processes, and the others once with known values. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

/* A marker as SystemTap's header lays it out. */
#define MARKER(name, semaphore, a, b)                                                                      \
	__asm__ volatile("990: nop\n"                                                                      \
			 ".pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n.4byte 992f-991f, 994f-993f, 3\n" \
			 "991: .asciz \"stapsdt\"\n992: .balign 4\n993: .8byte 990b, marker_base, " semaphore "\n" \
			 ".asciz \"shop\", \"" name "\", \"-4@%0 8@%1\"\n994: .balign 4\n.popsection" ::"nor"(a), "nor"(b))
__asm__(".pushsection .stapsdt.base,\"a\"\nmarker_base: .byte 0\n.popsection");
__attribute__((section(".probes"))) volatile unsigned short is_watched;

struct size { short width, height; };
struct order {
	int id;
	unsigned paid : 1, rank : 5;
	struct size size;
	const char *owner;
	char code[8];
	long parts[4];
	struct order *next;
	union { int price; unsigned char low; };
};

long total = 4242;
static struct size screen = { 640, 480 };
volatile long sink;

KEEP int tick(int step)
{
	return step + 1;
}

static inline __attribute__((always_inline)) void note(long amount)
{
	sink += amount;
}

KEEP long ship(struct order *order, int count, const char *city)
{
	long weight = order->parts[2] * count;

	note(weight);
	tick(-1);
	note(count + screen.width++);
	return weight + city[0];
}

KEEP int area(struct size size)
{
	int unused __attribute__((unused)) = tick(-2);

	return size.width * size.height;
}

KEEP void sell(int count, long price)
{
	MARKER("sold", "0", count, price);
	if (is_watched)
		MARKER("audit", "is_watched", -7, total);
}

static void *run(void *nothing)
{
	for (int step = 0; step < 100; step++)
		tick(step);
	return nothing;
}

int main(int argc, char **argv __attribute__((unused)))
{
	struct order second = { .id = 8 };
	struct order first = { 7, 1, 21, { 3, -4 }, "ada", "xyz", { 10, 20, 30, 40 }, &second, { 513 } };
	pthread_t threads[2];
	pid_t child;
	int status = 0;

	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		return getchar() == 'x';
	}
	ship(&first, -3, "Oslo");
	area(first.size);
	sell(-5, 99);
	if ((child = fork()) < 0)
		return 1;
	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, run, NULL))
			return 1;
	run(NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (child)
		waitpid(child, &status, 0);
	return status != 0;
}
