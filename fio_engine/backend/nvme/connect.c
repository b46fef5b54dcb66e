#include "backend/nvme/connect.h"

#include <stdatomic.h>

#include <spdk/string.h>
#include <spdk/util.h>
#include <spdk/uuid.h>

#include "base/clock.h"
#include "backend/nvme/exit.h"
#include "backend/nvme/key.h"
#include "backend/nvme/log.h"
#include "backend/nvme/socket.h"

#define FABRICS_SHUTDOWN_NS (500 * MILLISECOND)
#define PCIE_SHUTDOWN_NS (10 * SECOND)
#define NAP_NS (25 * MICROSECOND)
#define POLLS_IN_A_ROW 3
#define UUID_NQN "nqn.2014-08.org.nvmexpress:uuid:"

/*
 * Some of SPDK's steps block, by timeouts of its own, so they run on a thread that the caller can
 * leave behind. Whichever of the two is last frees the attempt.
 */
struct attempt {
	struct connect_plan plan;
	struct spdk_nvme_ctrlr *ctrlr;
	struct limits limits;
	struct cause log;
	atomic_bool one_has_left;
};

/* Attempts under way. The more there are, the longer each sleeps: waking up costs a core too. */
static atomic_uint attempts;

int deadline_check(const struct deadline *deadline, struct cause *cause)
{
	if (*deadline->stop)
		return cause_set(cause, -EINTR, "interrupted while connecting");
	if (clock_ns() >= deadline->ns)
		return cause_set(cause, -ETIMEDOUT,
				 "timed out: no answer within nvmf_connect_timeout; check the "
				 "address, the route and that the target runs");
	return 0;
}

/* Linux's target expects one host identifier for each host NQN. */
static void name_host(struct spdk_nvme_ctrlr_opts *opts, const char *hostnqn)
{
	struct spdk_uuid id, none = {0};

	snprintf(opts->hostnqn, sizeof(opts->hostnqn), "%s", hostnqn);
	if (strncmp(hostnqn, UUID_NQN, strlen(UUID_NQN)) != 0 ||
	    spdk_uuid_parse(&id, hostnqn + strlen(UUID_NQN)))
		spdk_uuid_generate_sha1(&id, &none, hostnqn, strlen(hostnqn));
	memcpy(opts->extended_host_id, &id, sizeof(opts->extended_host_id));
}

static void fill_trid(struct spdk_nvme_transport_id *trid, const struct address *address)
{
	static const enum spdk_nvme_transport_type types[] = {
		[ADDRESS_TCP] = SPDK_NVME_TRANSPORT_TCP,
		[ADDRESS_RDMA] = SPDK_NVME_TRANSPORT_RDMA,
		[ADDRESS_PCIE] = SPDK_NVME_TRANSPORT_PCIE,
	};

	spdk_nvme_trid_populate_transport(trid, types[address->kind]);
	snprintf(trid->traddr, sizeof(trid->traddr), "%s", address->host);
	if (address->kind == ADDRESS_PCIE)
		return;
	trid->adrfam = address->family == AF_INET6 ? SPDK_NVMF_ADRFAM_IPV6 : SPDK_NVMF_ADRFAM_IPV4;
	snprintf(trid->trsvcid, sizeof(trid->trsvcid), "%s", address->port);
	snprintf(trid->subnqn, sizeof(trid->subnqn), "%s", address->subnqn);
	trid->priority = (int)address->link.priority;
}

int connect_plan_init(struct connect_plan *plan, const struct address *address, struct cause *cause)
{
	const struct link_options *link = &address->link;
	struct spdk_nvme_ctrlr_opts *opts = &plan->opts;

	memset(plan, 0, sizeof(*plan));
	fill_trid(&plan->trid, address);
	if (!spdk_nvme_transport_available(plan->trid.trtype))
		return cause_set(cause, -ENOTSUP, "this SPDK was built without %s",
				 plan->trid.trstring);
	if (link->tls_key && address->kind != ADDRESS_TCP)
		return cause_set(cause, -EINVAL, "nvmf_tls_key is for TCP only");
	if (link->congestion && address->kind == ADDRESS_TCP &&
	    nvme_socket_check_congestion(link->congestion, cause))
		return -EINVAL;

	spdk_nvme_ctrlr_get_default_ctrlr_opts(opts, sizeof(*opts));
	if (link->hostnqn[0])
		name_host(opts, link->hostnqn);
	snprintf(opts->src_addr, sizeof(opts->src_addr), "%s", link->hostaddr);
	snprintf(opts->src_svcid, sizeof(opts->src_svcid), "%s", link->hostsvcid);
	opts->header_digest = link->header_digest;
	opts->data_digest = link->data_digest;
	opts->keep_alive_timeout_ms = link->keep_alive_ms;
	opts->transport_tos = link->rdma_tos;
	opts->transport_retry_count = link->rdma_retry_count ?: opts->transport_retry_count;
	opts->transport_ack_timeout = link->ack_timeout ?: opts->transport_ack_timeout;
	opts->dhchap_digests = link->dhchap_digests ?: opts->dhchap_digests;
	opts->dhchap_dhgroups = link->dhchap_dhgroups ?: opts->dhchap_dhgroups;
	/* A little longer than our own deadline, whose message is the better one. */
	opts->fabrics_connect_timeout_us = (link->connect_timeout_ns + SECOND) / MICROSECOND;
	opts->admin_timeout_ms = opts->fabrics_connect_timeout_us / 1000;
	opts->disable_error_logging = true;
	return nvme_keys_load(opts, link, cause);
}

static void attached(void *opts, const struct spdk_nvme_transport_id *trid,
		     struct spdk_nvme_ctrlr *ctrlr, const struct spdk_nvme_ctrlr_opts *used)
{
	(void)trid;
	(void)used;
	SPDK_CONTAINEROF(opts, struct attempt, plan.opts)->ctrlr = ctrlr;
}

static bool detaches_within(struct spdk_nvme_detach_ctx *detach, uint64_t max_wait_ns)
{
	uint64_t deadline = clock_ns() + max_wait_ns;

	while (spdk_nvme_detach_poll_async(detach) == -EAGAIN) {
		if (clock_ns() > deadline)
			return false;
		sleep_ns(50 * MICROSECOND);
	}
	return true;
}

static void detach_briefly(struct spdk_nvme_ctrlr *ctrlr, bool is_lost)
{
	/* One silent target may have many subsystems: wait for the first only. */
	static atomic_bool met_silence;
	bool is_fabrics = spdk_nvme_ctrlr_is_fabrics(ctrlr);
	struct spdk_nvme_detach_ctx *detach = NULL;

	if (is_lost || (is_fabrics && met_silence))
		spdk_nvme_ctrlr_fail(ctrlr);
	if (spdk_nvme_detach_async(ctrlr, &detach) || !detach)
		return;
	if (detaches_within(detach, is_fabrics ? FABRICS_SHUTDOWN_NS : PCIE_SHUTDOWN_NS))
		return;
	met_silence = true;
	spdk_nvme_ctrlr_fail(ctrlr);
	detaches_within(detach, 10 * MILLISECOND);
}

static void try_once(struct attempt *attempt)
{
	attempt->log.text[0] = '\0';

	struct spdk_nvme_probe_ctx *probe =
		spdk_nvme_connect_async(&attempt->plan.trid, &attempt->plan.opts, attached);

	/* Most of SPDK's steps wait for nothing. */
	for (unsigned polls = 1; probe && spdk_nvme_probe_poll_async(probe) == -EAGAIN; polls++)
		if (polls % POLLS_IN_A_ROW == 0)
			sleep_ns(attempt->one_has_left ? 10 * MILLISECOND : attempts * NAP_NS);
	if (attempt->ctrlr &&
	    !limits_ask(&attempt->limits, attempt->ctrlr, &attempt->one_has_left)) {
		detach_briefly(attempt->ctrlr, true);
		attempt->ctrlr = NULL;
	}
}

static void *run_attempt(void *argument)
{
	struct attempt *attempt = argument;

	nvme_log_capture(&attempt->log);
	do
		try_once(attempt);
	while (!attempt->ctrlr && !attempt->one_has_left &&
	       nvme_log_says(&attempt->log, LOG_SILENCE));
	nvme_log_capture(NULL);
	if (!attempt->ctrlr)
		nvme_exit_release();
	if (atomic_exchange(&attempt->one_has_left, true)) {
		if (attempt->ctrlr)
			nvme_disconnect(attempt->ctrlr, true);
		free(attempt);
	}
	return NULL;
}

/* The errno of a plain TCP connection to the same place. */
static int knock(const struct spdk_nvme_transport_id *trid)
{
	struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *place;
	struct timeval patience = {.tv_sec = 1};

	if (getaddrinfo(trid->traddr, trid->trsvcid, &hints, &place))
		return EINVAL;

	int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), error = 0;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(fd, place->ai_addr, place->ai_addrlen))
		error = errno == EINPROGRESS ? EHOSTUNREACH : errno;
	if (fd >= 0)
		close(fd);
	freeaddrinfo(place);
	return error;
}

static int explain(const struct connect_plan *plan, const struct cause *log, struct cause *cause)
{
	const struct spdk_nvme_transport_id *trid = &plan->trid;
	int first_line = (int)strcspn(log->text, "\n");

	if (nvme_log_says(log, LOG_NO_SUBSYSTEM))
		return cause_set(cause, -ENOENT, "the target has no subsystem %s", trid->subnqn);
	if (nvme_log_says(log, LOG_HOST_REFUSED))
		return cause_set(cause, -EACCES,
				 "the subsystem does not allow host %s at this address; add it "
				 "there, or set nvmf_hostnqn",
				 plan->opts.hostnqn);
	if (nvme_log_says(log, LOG_AUTHENTICATION_FAILED))
		return cause_set(cause, -EACCES,
				 "DH-HMAC-CHAP authentication failed; check nvmf_dhchap_key, "
				 "nvmf_dhchap_ctrlr_key and nvmf_hostnqn");
	if (trid->trtype == SPDK_NVME_TRANSPORT_PCIE)
		return cause_set(cause, -ENODEV,
				 "no NVMe drive there that SPDK may use; bind it with SPDK's "
				 "scripts/setup.sh");
	if (nvme_log_says(log, LOG_RDMA_REJECTED))
		return cause_set(cause, -ECONNREFUSED,
				 "cannot connect: the RDMA connection was rejected; check that the "
				 "target listens there, on RDMA");
	if (trid->trtype != SPDK_NVME_TRANSPORT_TCP)
		return cause_set(cause, -EHOSTUNREACH,
				 "cannot connect: %.*s; check that an RDMA device reaches the "
				 "address (rdma link) and that the target listens there",
				 first_line, log->text);

	int error = knock(trid);

	if (error)
		return cause_set(cause, -error,
				 "cannot connect: %s; check that the target listens there, and "
				 "write it as in " ADDRESS_EXAMPLE,
				 strerror(error));
	if (plan->opts.tls_psk)
		return cause_set(cause, -EPROTO,
				 "the TLS handshake failed; check nvmf_tls_key and nvmf_hostnqn, "
				 "and that the listener uses TLS");
	return cause_set(cause, -EPROTO,
			 "the port is open, but the NVMe/TCP connection failed (%.*s); a listener "
			 "with TLS needs nvmf_tls_key",
			 first_line, log->text);
}

int nvme_connect(struct spdk_nvme_ctrlr **ctrlr, struct limits *limits,
		 const struct connect_plan *plan, const struct deadline *deadline,
		 struct cause *cause)
{
	struct attempt *attempt = calloc(1, sizeof(*attempt));
	pthread_t thread;
	int error = 0;

	if (attempt)
		attempt->plan = *plan;
	nvme_exit_hold();
	if (!attempt || pthread_create(&thread, NULL, run_attempt, attempt)) {
		nvme_exit_release();
		free(attempt);
		return cause_set(cause, -ENOMEM, "cannot start a thread to connect");
	}
	pthread_detach(thread);
	attempts++;
	while (!attempt->one_has_left && !(error = deadline_check(deadline, cause)))
		sleep_ns(spdk_min(attempts * (8 * NAP_NS), 5 * MILLISECOND));
	attempts--;
	if (!atomic_exchange(&attempt->one_has_left, true))
		return error ?: -ETIMEDOUT;

	*ctrlr = attempt->ctrlr;
	*limits = attempt->limits;
	error = *ctrlr ? 0 : explain(plan, &attempt->log, cause);
	free(attempt);
	return error;
}

void nvme_disconnect(struct spdk_nvme_ctrlr *ctrlr, bool is_lost)
{
	detach_briefly(ctrlr, is_lost);
	nvme_exit_release();
}
