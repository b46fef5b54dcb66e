/*
 * Preloaded, this keeps a process alive for a while after all its destructors have run, as a busy
 * machine may. A thread that still uses what they freed then crashes every time.
 */
#include <stdlib.h>
#include <unistd.h>

static void linger(int status, void *unused)
{
	(void)status;
	(void)unused;
	usleep(300000);
}

/* This comes before the C library registers the destructors, so it runs after them. */
__attribute__((constructor)) static void start(void)
{
	on_exit(linger, NULL);
}
