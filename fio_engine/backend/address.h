/* Where I/O goes, in each of the forms that a job file may use. Includes neither fio nor SPDK. */
#ifndef BACKEND_ADDRESS_H
#define BACKEND_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/cause.h"

#define ADDRESS_MAX_TEXT 4096
#define ADDRESS_HOST_SIZE 257
#define ADDRESS_PORT_SIZE 8
#define ADDRESS_NQN_SIZE 224
#define EVERY_SUBSYSTEM "*"
#define EVERY_NAMESPACE UINT32_MAX
#define ADDRESS_EXAMPLE "nvmf_target=nvme+tcp://192.0.2.1:4420/nqn.2016-06.io.spdk:cnode1/1"

enum address_kind {
	ADDRESS_TCP,
	ADDRESS_RDMA,
	ADDRESS_PCIE,
	ADDRESS_KERNEL,
	ADDRESS_NULL
};

/* Which of a namespace's best paths an I/O takes. */
enum multipath {
	MULTIPATH_OFF, /* each address is a volume of its own */
	MULTIPATH_FAILOVER,
	MULTIPATH_ROUND_ROBIN,
	MULTIPATH_QUEUE_DEPTH
};

/* After which faults a write that got no answer is taken to be still on its way. */
enum fencing {
	FENCE_ALWAYS,
	FENCE_SILENCE,
	FENCE_OFF
};

/* Whether TCP sends by reference. */
enum splicing {
	SPLICE_AUTO,
	SPLICE_ON,
	SPLICE_OFF
};

/* How to connect to an NVMe controller. Zero means SPDK's default unless it says otherwise. */
struct link_options {
	char hostnqn[ADDRESS_NQN_SIZE];
	char hostaddr[ADDRESS_HOST_SIZE];
	char hostsvcid[ADDRESS_PORT_SIZE];
	const char *tls_key, *dhchap_key, *dhchap_ctrlr_key; /* paths */
	const char *congestion;
	enum splicing splicing;
	bool header_digest, data_digest;
	uint32_t dhchap_digests, dhchap_dhgroups; /* bit masks */
	uint32_t priority;
	uint32_t rdma_tos, rdma_retry_count, ack_timeout;
	uint32_t keep_alive_ms; /* 0: none */
	uint64_t connect_timeout_ns;
	uint64_t reconnect_ns; /* how long an outage may last; 0: it is fatal */
	enum multipath multipath;
	enum fencing fence;
	bool allows_new_namespace; /* with other identifiers, after an outage */
	unsigned queue_pairs;
	unsigned queue_size;	 /* commands; 0: as the job's depth needs */
	bool shares_connections; /* with the job's other such namespaces on the controller */
};

static inline bool rides_out_faults(const struct link_options *link)
{
	return link->reconnect_ns || link->multipath;
}

#define LINK_DEFAULTS                                                                              \
	{                                                                                          \
		.keep_alive_ms = 5000, .connect_timeout_ns = 10 * SECOND, .queue_pairs = 1         \
	}

/* Who makes and checks protection information: pi_act. */
enum protection_action {
	PROTECTION_BY_DEFAULT,
	PROTECTION_BY_HOST,
	PROTECTION_BY_CONTROLLER
};

/* For namespaces with metadata. */
struct protection_options {
	enum protection_action action;
	bool checks_guard, checks_reftag, checks_apptag;
	uint16_t apptag, apptag_mask;
	uint64_t size_unit; /* all of fio's block sizes are multiples of it; 0: they are not used */
};

struct address {
	enum address_kind kind;

	char host[ADDRESS_HOST_SIZE]; /* a name, a number or a PCI address */
	char port[ADDRESS_PORT_SIZE];
	int family;		       /* AF_UNSPEC: whatever the host has */
	char subnqn[ADDRESS_NQN_SIZE]; /* empty: ask the discovery service */
	uint32_t nsid;		       /* 0: not given */
	unsigned subsystem_number;     /* of EVERY_SUBSYSTEM, only this one, from 1; 0: all */
	bool keeps_listener;	       /* a pattern that takes no others, even with multipath */
	bool takes_first;	       /* of several that match, as the spdk_nvme plugin does */
	bool is_down;		       /* a path that could not be connected at the start */
	struct link_options link;
	struct protection_options protection;

	const char *path; /* ADDRESS_KERNEL */
	bool may_create;
	int open_flags; /* O_DIRECT, O_SYNC; O_EXCL: do not write if the kernel holds it */

	uint64_t null_capacity;
	uint32_t null_block_size;
};

/*
 * Each fills in what its text says, over an address that holds link options and is
 * otherwise zero.
 */
int address_parse_uri(struct address *address, const char *text, struct cause *cause);

/* "trtype=TCP traddr=... ns=1", with = or : after each key. */
int address_parse_pairs(struct address *address, const char *text, struct cause *cause);

/* Whether the text starts with one of that form's keys. */
bool address_starts_pairs(const char *text);

/* One key of that form, which SPDK's JSON shares. -ENOENT for an unknown key. */
int address_set(struct address *address, const char *key, const char *value, struct cause *cause);
bool address_has_key(const char *key);

/* After the last address_set(): check that nothing is missing. */
int address_complete(struct address *address, struct cause *cause);

/* As a URI, with as much as is known. */
void address_format(const struct address *address, char *text, unsigned size);

#define TLS_PREFIX "NVMeTLSkey-1:"
#define DHCHAP_PREFIX "DHHC-1:"

static inline bool holds_key(const char *text)
{
	return strstr(text, TLS_PREFIX) || strstr(text, DHCHAP_PREFIX);
}

/* Whether only the target can tell which namespaces it stands for. */
static inline bool address_is_pattern(const struct address *address)
{
	return address->nsid == EVERY_NAMESPACE || strcmp(address->subnqn, EVERY_SUBSYSTEM) == 0;
}

static inline bool address_is_nvme(const struct address *address)
{
	return address->kind <= ADDRESS_PCIE;
}

#endif
