/* payload_speed COMPRESS DEDUPE: the GB/s at which one core fills 32 buffers of 4k in turn. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "data/payload.h"

#define BYTES 4096
#define BUFFERS 32
#define WRITES 500000

static uint64_t busy_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return timespec_ns(&time);
}

int main(int argc, char **argv)
{
	static char buffers[BUFFERS][BYTES] __attribute__((aligned(BYTES)));
	static struct payload payload;
	uint64_t generation = payload_new_series();

	if (argc != 3)
		return EXIT_FAILURE;
	payload_init(&payload, (struct ratios){strtod(argv[1], NULL), strtod(argv[2], NULL), BYTES},
		     false);

	uint64_t start_ns = busy_ns();

	for (uint64_t i = 0; i < WRITES; i++)
		payload_fill(&payload, generation++, i * BYTES, buffers[i % BUFFERS], BYTES);
	printf("%.2f\n", (double)WRITES * BYTES / (double)(busy_ns() - start_ns));
	return EXIT_SUCCESS;
}
