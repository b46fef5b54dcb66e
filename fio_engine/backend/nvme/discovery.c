/* SPDK's own reader asks for the whole log at once, which fails above the largest transfer. */
#include "backend/nvme/discovery.h"

#include <spdk/string.h>
#include <spdk/util.h>

#include "base/clock.h"
#include "base/text.h"

#define MAX_ENTRIES 65536
#define MAX_PIECE (128U << 10)

typedef struct spdk_nvmf_discovery_log_page log_page;
typedef struct spdk_nvmf_discovery_log_page_entry log_entry;

/* It lives until the controller is gone, as an answer may come until then. */
struct reader {
	struct spdk_nvme_ctrlr *ctrlr;
	const struct deadline *deadline;
	log_page header, *page;
	bool is_waiting;
	struct spdk_nvme_status status;
};

static void answered(void *argument, const struct spdk_nvme_cpl *completion)
{
	struct reader *reader = argument;

	reader->status = completion->status;
	reader->is_waiting = false;
}

static int read_piece(struct reader *reader, void *piece, uint32_t size, uint64_t offset,
		      struct cause *cause)
{
	int error = spdk_nvme_ctrlr_cmd_get_log_page(reader->ctrlr, SPDK_NVME_LOG_DISCOVERY, 0,
						     piece, size, offset, answered, reader);

	if (error)
		return cause_set(cause, -EIO, "cannot ask for the discovery log: %s",
				 strerror(-error));
	for (reader->is_waiting = true; reader->is_waiting; sleep_ns(50 * MICROSECOND)) {
		error = deadline_check(reader->deadline, cause);
		if (error)
			return error;
		if (spdk_nvme_ctrlr_process_admin_completions(reader->ctrlr) < 0)
			return cause_set(cause, -ECONNRESET, "the discovery service hung up");
	}
	if (reader->status.sct || reader->status.sc)
		return cause_set(cause, -EIO,
				 "the discovery service gave no list (status type %#x, code %#x)",
				 reader->status.sct, reader->status.sc);
	return 0;
}

static int read_page(struct reader *reader, struct cause *cause)
{
	uint32_t most = spdk_min(spdk_nvme_ctrlr_get_max_xfer_size(reader->ctrlr), MAX_PIECE);
	int error = 0;

	if (reader->header.recfmt || reader->header.numrec > MAX_ENTRIES)
		return cause_set(cause, -E2BIG,
				 "the discovery log has an unknown format, or more than %d entries",
				 MAX_ENTRIES);

	size_t size = sizeof(log_page) + reader->header.numrec * sizeof(log_entry);

	free(reader->page);
	reader->page = malloc(size);
	if (!reader->page)
		return cause_set(cause, -ENOMEM, "out of memory");
	*reader->page = reader->header;
	for (size_t at = sizeof(log_page); at < size && !error; at += most)
		error = read_piece(reader, (char *)reader->page + at, spdk_min(most, size - at), at,
				   cause);
	return error;
}

/* Again, if the log changed meanwhile. One that has shrunk refuses the last pieces. */
static int read_log(struct reader *reader, struct cause *cause)
{
	int error = read_piece(reader, &reader->header, sizeof(log_page), 0, cause);

	while (!error) {
		int page_error = read_page(reader, cause);

		if (page_error && page_error != -EIO)
			return page_error;
		error = read_piece(reader, &reader->header, sizeof(log_page), 0, cause);
		if (!error && reader->header.genctr == reader->page->genctr)
			return page_error;
	}
	return error;
}

void copy_padded(char *text, size_t size, const void *field, size_t field_size)
{
	int length = (int)spdk_strlen_pad(field, strnlen(field, field_size), ' ');

	snprintf(text, size, "%.*s", length, (const char *)field);
	if (!text_is_printable(text))
		snprintf(text, size, "%s", excerpt(text).text);
}

int closeness_to(const struct address *address, const struct address *asked)
{
	if (address->kind != asked->kind || strcmp(address->host, asked->host) != 0)
		return 0;
	return strcmp(address->port, asked->port) == 0 ? 2 : 1;
}

void listener_fail(struct listener *listener, const char *words, const char *more)
{
	snprintf(listener->problem, sizeof(listener->problem), "%s%.200s", words, more);
}

/* Every listener has the key among its options, so none is ever connected in the clear. */
static void check_security(struct listener *listener, const log_entry *entry)
{
	bool has_key = listener->address.link.tls_key;
	bool needs_tls = entry->treq.secure_channel == SPDK_NVMF_TREQ_SECURE_CHANNEL_REQUIRED;

	if (needs_tls && !has_key)
		listener_fail(listener, "it needs TLS; set nvmf_tls_key", "");
	else if (has_key && !needs_tls && entry->tsas.tcp.sectype == SPDK_NVME_TCP_SECURITY_NONE)
		listener_fail(listener, "it has no TLS, and nvmf_tls_key is set", "");
}

static struct listener listener_of(const log_entry *entry, const struct address *asked)
{
	struct listener listener = {.address = *asked};
	struct address *address = &listener.address;
	char host[sizeof(address->host)];

	address->kind = entry->trtype == SPDK_NVMF_TRTYPE_TCP ? ADDRESS_TCP : ADDRESS_RDMA;
	address->nsid = address->subsystem_number = 0;
	copy_padded(address->subnqn, sizeof(address->subnqn), entry->subnqn, sizeof(entry->subnqn));
	copy_padded(address->port, sizeof(address->port), entry->trsvcid, sizeof(entry->trsvcid));
	copy_padded(host, sizeof(host), entry->traddr, sizeof(entry->traddr));
	if (strcmp(host, "0.0.0.0") != 0 && strcmp(host, "::") != 0) {
		memcpy(address->host, host, sizeof(host));
		address->family = entry->adrfam == SPDK_NVMF_ADRFAM_IPV6 ? AF_INET6 : AF_INET;
	}
	listener.closeness = closeness_to(address, asked);
	listener.is_service = entry->subtype == SPDK_NVMF_SUBTYPE_DISCOVERY;
	/* Every discovery service answers to this name, whatever others it has. */
	if (listener.is_service)
		snprintf(address->subnqn, sizeof(address->subnqn), SPDK_NVMF_DISCOVERY_NQN);
	if (address->kind != asked->kind)
		listener_fail(&listener, "it is on another transport", "");
	else if (address->kind == ADDRESS_TCP && !listener.is_service)
		check_security(&listener, entry);
	return listener;
}

static int take_entries(struct discovery *discovery, const log_page *page,
			const struct address *asked, struct cause *cause)
{
	discovery->listeners = calloc(page->numrec + 1, sizeof(*discovery->listeners));
	if (!discovery->listeners)
		return cause_set(cause, -ENOMEM, "out of memory");
	for (const log_entry *entry = page->entries; entry < page->entries + page->numrec; entry++)
		if ((entry->trtype == SPDK_NVMF_TRTYPE_TCP ||
		     entry->trtype == SPDK_NVMF_TRTYPE_RDMA) &&
		    (entry->subtype == SPDK_NVMF_SUBTYPE_NVME ||
		     entry->subtype == SPDK_NVMF_SUBTYPE_DISCOVERY))
			discovery->listeners[discovery->count++] = listener_of(entry, asked);
	return 0;
}

static int connect_service(struct reader *reader, const struct address *service,
			   struct cause *cause)
{
	struct connect_plan plan;
	struct limits limits;

	return connect_plan_init(&plan, service, cause)
		       ?: nvme_connect(&reader->ctrlr, &limits, &plan, reader->deadline, cause);
}

int discovery_read(struct discovery *discovery, const struct address *asked,
		   const struct deadline *deadline, struct cause *cause)
{
	struct address service = *asked;
	struct reader reader = {.deadline = deadline};
	struct cause ignored;

	*discovery = (struct discovery){0};
	snprintf(service.subnqn, sizeof(service.subnqn), "%s", SPDK_NVMF_DISCOVERY_NQN);

	int error = connect_service(&reader, &service, cause);

	service.link.tls_key = NULL;
	if (error == -EPROTO && asked->link.tls_key &&
	    !connect_service(&reader, &service, &ignored)) {
		error = 0;
		cause->text[0] = '\0';
	}
	if (error)
		return error;
	error = read_log(&reader, cause);
	nvme_disconnect(reader.ctrlr, reader.is_waiting);
	error = error ?: take_entries(discovery, reader.page, asked, cause);
	free(reader.page);
	return error;
}
