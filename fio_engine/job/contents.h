/* Whether a namespace, a device or a file holds a file system, a partition table or their like. */
#ifndef JOB_CONTENTS_H
#define JOB_CONTENTS_H

#include "backend/backend.h"

/* In words, such as `ext4 "home"`. Empty if libblkid knows nothing there. */
struct contents {
	bool is_known; /* it could be read */
	char text[160];
};

struct contents contents_of_file(const char *path);

/* It reads both ends of the namespace, which is where those things have their marks. */
struct contents contents_of_namespace(const struct address *address, const volatile int *stop);

#endif
