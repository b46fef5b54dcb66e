#include "fuzz.h"

#include "base/text.h"
#include "source/layout.h"

/* Whatever the file says, no I/O may leave the job's part of a namespace. */
static void check_places(const struct replay_file *file, const struct window *window)
{
	struct replay_record record;
	struct layout layout;
	struct source_io io;
	struct cause cause;

	if (!layout_init(&layout, file, window, 1, &cause))
		for (uint64_t i = 0; replay_file_read(file, i, 1, &record); i++) {
			layout_place(&layout, &record, &io);
			assert(!io.length ||
			       (io.offset >= window->start &&
				io.offset - window->start + io.length <= window->length));
		}
	layout_free(&layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct window window = {.start = 4096, .length = 1 << 20, .block_size = 1, .label = "it"};
	struct replay_file file = {0};
	struct cause cause;

	if (replay_file_open_buffer(&file, data, size, "input", &cause)) {
		assert(text_is_printable(cause.text));
	} else {
		/* Also with a wrong checksum, as the file can change after it was checked. */
		assert(!replay_file_verify(&file, &cause) || text_is_printable(cause.text));
		check_places(&file, &window);
		window.shift = size * 1000003;
		check_places(&file, &window);
	}
	replay_file_close(&file);
	return 0;
}
