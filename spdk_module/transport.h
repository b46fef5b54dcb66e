/* The options of the TCP and RDMA transports. */
#pragma once

#include <spdk/nvmf_transport.h>

#include "section.h"

/* NVMe/TCP: admin and fabrics commands may carry this much, whatever the capsule size. */
#define TUNE_TCP_CONTROL_MSG_BYTES 8192

/* The rows of the option table that code refers to. */
enum {
	TUNE_QUEUE_DEPTH,
	TUNE_CAPSULE_SIZE,
	TUNE_MAX_IO_SIZE,
	TUNE_IO_UNIT_SIZE,
	TUNE_SHARED_BUFFERS,
	TUNE_BUF_CACHE_SIZE,
	TUNE_KAS,
	TUNE_MIN_KATO,
	TUNE_NO_PASSTHRU,
	TUNE_CONTROL_MSG_NUM,
	TUNE_DATA_WR_POOL_SIZE,
};

extern const struct tune_section tune_transport_sections[TUNE_TRTYPE_COUNT];

/* What SPDK does not keep for us, or not in public. */
struct tune_transport_memory {
	struct tune_value stored[TUNE_MAX_OPTIONS];  /* for the transport's creation */
	struct tune_value created[TUNE_MAX_OPTIONS]; /* what it was created with */
	bool lacks_control_messages;		     /* in some poll group */
};

extern struct tune_transport_memory tune_transport_memory[TUNE_TRTYPE_COUNT];

/* The application's own target, or NULL before it exists. */
struct spdk_nvmf_tgt *tune_tgt(void);

/* NULL before it exists. */
struct spdk_nvmf_transport *tune_transport_find(enum tune_trtype trtype);

/* -1 for a transport that we do not tune. */
int tune_trtype_named(const char *name);

static inline enum tune_trtype tune_trtype_of(const struct tune_section *section)
{
	return (enum tune_trtype)(section - tune_transport_sections);
}

/* transport_rules.c: how the options depend on each other. */
int tune_transport_adjust(struct tune_part *part, const struct tune_plan *plan,
			  struct tune_error *error);
bool tune_transport_outgrows_creation(const struct tune_part *part, size_t index);

/* transport_create.c: stored options reach a transport whoever creates it. */
bool tune_transport_is_being_created(void);
void tune_transport_note_new_poll_group(void);
