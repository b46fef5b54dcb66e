#include "faults.h"

#include <stddef.h>

const char *const fault_names[FAULT_KINDS] = {"lost", "stale", "torn", "misdirected", "corrupt"};

bool faults_plant(struct faults *faults, enum fault_kind kind, uint64_t after)
{
	if (faults->count == FAULTS_MAX)
		return false;
	faults->all[faults->count++] =
		(struct fault){.kind = kind, .write = faults->writes + after};
	faults->next_due = 0;
	return true;
}

static bool suits(const struct faults *faults, enum fault_kind kind, const struct store *store,
		  uint64_t offset, uint64_t bytes)
{
	uint64_t other = faults->last_offset;

	if (kind == FAULT_STALE)
		return store_is_written(store, offset, bytes);
	if (kind == FAULT_TORN)
		return bytes > store->form.block_size;
	if (kind == FAULT_MISDIRECTED)
		return faults->writes && other + bytes <= store->form.bytes &&
		       (other + bytes <= offset || offset + bytes <= other);
	return true;
}

static struct fault *take_due(struct faults *faults, const struct store *store, uint64_t offset,
			      uint64_t bytes)
{
	if (faults->writes < faults->next_due)
		return NULL;
	faults->next_due = UINT64_MAX;
	for (struct fault *fault = faults->all; fault < faults->all + faults->count; fault++) {
		if (fault->bytes)
			continue;
		if (fault->write < faults->next_due)
			faults->next_due = fault->write;
		if (fault->write > faults->writes ||
		    !suits(faults, fault->kind, store, offset, bytes))
			continue;
		*fault = (struct fault){fault->kind, faults->writes, offset, bytes, offset};
		return fault;
	}
	return NULL;
}

void faults_write(struct faults *faults, struct store *store, uint64_t offset, uint64_t bytes,
		  char *data, bool fua)
{
	struct fault *fault = take_due(faults, store, offset, bytes);

	switch (fault ? fault->kind : FAULT_KINDS) {
	case FAULT_LOST:
		data = NULL;
		break;
	case FAULT_STALE:
		bytes = 0;
		break;
	case FAULT_TORN:
		bytes = bytes / store->form.block_size / 2 * store->form.block_size;
		break;
	case FAULT_MISDIRECTED:
		offset = fault->landed_at = faults->last_offset;
		break;
	case FAULT_CORRUPT:
		data[bytes / 2 + 100] ^= 1;
		break;
	case FAULT_KINDS:
		break;
	}
	store_write(store, offset, bytes, data, fua);
	faults->writes++;
	faults->last_offset = offset;
}
