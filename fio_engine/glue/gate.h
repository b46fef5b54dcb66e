/*
 * Lets fio processes on many hosts start together, whatever their clocks say. If the environment's
 * STREAMMIX_START_GATE names a Unix socket, a process connects to it when it is ready for a stage,
 * and goes on when it receives a byte. `streammix --client ssh://` sends that to all at once.
 */
#ifndef GLUE_GATE_H
#define GLUE_GATE_H

enum gate_stage {
	GATE_PLANNED,	/* fio counts each startdelay from here */
	GATE_CONNECTED, /* the first jobs begin their I/O */
	GATE_STAGES
};

/* Any number of threads may call it. The first for a stage waits, and the rest wait with it. */
void gate_pass(enum gate_stage stage, const volatile int *stop);

#endif
