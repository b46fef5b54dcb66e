#include "check/faults.h"

#include "check/memory.h"

/* The parts of one write are read at about the same time. */
#define RECENT_FAULTS 64

const char *const fault_kind_names[FAULT_KINDS] = {"lost", "stale", "torn", "misdirected",
						   "corrupt"};

static bool is_missing(const struct fault *fault)
{
	return fault->kind <= FAULT_TORN;
}

static bool befell(const struct fault *fault, uint32_t stamp, uint64_t page)
{
	return !((fault->stamp ^ stamp) & STAMP_VERSION) && page >= fault->first_page &&
	       page < fault->end_page;
}

static size_t first_recent(const struct faults *faults)
{
	return faults->count > RECENT_FAULTS ? faults->count - RECENT_FAULTS : 0;
}

bool faults_extend(struct faults *faults, const struct fault *sector)
{
	for (size_t i = faults->count; i-- > first_recent(faults);) {
		struct fault *fault = &faults->all[i];

		if (!befell(fault, sector->stamp, sector->offset / CHECK_PAGE))
			continue;
		fault->offset = sector->offset < fault->offset ? sector->offset : fault->offset;
		fault->end = sector->end > fault->end ? sector->end : fault->end;
		fault->kind = sector->kind > fault->kind ? sector->kind : fault->kind;
		return true;
	}
	return false;
}

/* A write that went astray shows twice: where it landed, and where it is missing. */
static void match(struct fault *landed, struct fault *missing)
{
	if (landed->stray_version && is_missing(missing) &&
	    befell(missing, landed->stray_version, landed->stray_offset / CHECK_PAGE))
		missing->kind = FAULT_MISDIRECTED;
}

void faults_add(struct faults *faults, const struct fault *fault)
{
	if (faults->count == FAULTS_LISTED)
		return;
	faults->all = memory_reach(faults->all, &faults->room, faults->count, sizeof(*fault));

	struct fault *added = &faults->all[faults->count++];

	*added = *fault;
	for (struct fault *other = faults->all; other < added; other++) {
		match(added, other);
		match(other, added);
	}
}

void faults_note_intact(struct faults *faults, uint32_t stamp, uint64_t page)
{
	for (size_t i = first_recent(faults); i < faults->count; i++)
		if (is_missing(&faults->all[i]) && befell(&faults->all[i], stamp, page))
			faults->all[i].kind = FAULT_TORN;
}

void faults_free(struct faults *faults)
{
	memory_free(faults->all, faults->room * sizeof(struct fault));
}
