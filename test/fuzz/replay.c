/* Stands in for libFuzzer: runs the target once on each file. */
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	static uint8_t data[1 << 20];

	assert(argc > 1);
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");

		assert(file);

		size_t size = fread(data, 1, sizeof(data), file);

		fclose(file);
		LLVMFuzzerTestOneInput(data, size);
	}
	printf("%s: %d inputs replayed\n", argv[0], argc - 1);
	return 0;
}
