/*
 * What the engine needs from a way of doing I/O. Volumes are opened on fio's main thread before
 * any job starts; a queue belongs to the thread of one job.
 */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include <stdatomic.h>
#include <stddef.h>

#include "backend/address.h"
#include "base/network.h"
#include "mix/mix.h"

/* A namespace, a block device or a file. */
struct volume {
	struct address address; /* open() fills in what it finds out */
	char name[ADDRESS_HOST_SIZE + ADDRESS_NQN_SIZE + 32];
	uint32_t name_hash;
	uint32_t block_size; /* a power of two, unless it counts metadata */
	uint64_t capacity;
	bool can_trim, can_zero;
	bool has_volatile_cache; /* by its own word */
	void *handle;
	uint8_t identity[16]; /* of a namespace, whatever the path */
	bool is_on_spdk;      /* SPDK's target serves it */
	char *down_cause;     /* of an address that `is_down`, if it was tried here */
	int down_error;
	struct volume *next_path; /* another way to the same namespace; see join() */
};

/* The first three are fio's directions. */
enum request_op {
	REQUEST_READ,
	REQUEST_WRITE,
	REQUEST_TRIM,
	REQUEST_ZERO, /* Write Zeroes: a range, and no buffer */
	REQUEST_FLUSH,
	REQUEST_FLUSH_DATA /* as fdatasync(2); a namespace has only one kind of flush */
};

struct request {
	enum request_op op;
	unsigned volume; /* index in the queue's volumes */
	uint64_t offset, length;
	void *buffer;
	bool unwanted; /* a read whose data nobody looks at: it may land anywhere */
	bool fua;      /* a write or a zero that is on stable media when it finishes */
	unsigned tag;  /* below the queue's depth, and unique among its requests */

	/* Set by the backend. */
	uint64_t fenced_ns;  /* its wait behind the fence, or for a read of the check */
	bool is_fenced;	     /* it waits so now */
	bool is_withdrawn;   /* it failed as the job ended during that wait, and was never sent */
	bool was_sent_again; /* its time starts anew; the job clears this */
	unsigned path;	     /* index in the queue's paths, if it has any: where it was last sent */
	int error;	     /* 0 or an errno; EIO: the target refused it, and may take others */
	char why[200];
};

/* A time during which a volume was out of reach. */
struct outage {
	unsigned volume;
	uint64_t start_ns, end_ns; /* by clock_ns() */
};

/* One way to a volume. */
struct path {
	unsigned volume;
	const char *address;   /* lives as long as the volume */
	const char *ana_state; /* the last that was known; NULL if the target has no ANA */
	bool is_connected;     /* at the end */
	bool is_on_spdk;
	struct network_counts network; /* the job clears it */
};

/* A volume's I/O had to leave a path, or went back to a better one. */
struct failover {
	unsigned volume;
	unsigned from, to;	     /* indexes in the queue's paths; `to` may be NO_PATH */
	uint64_t start_ns, stall_ns; /* the longest gap in the volume's completions around it */
	uint64_t noticed_ns;	     /* the last completion before the path was left */
	uint64_t wait_ns;	     /* of the request that it held up the longest */
	uint64_t fence_ns; /* the longest that a write waited behind the lost path's writes */
	const char *cause; /* a constant */
};

#define NO_PATH (~0U)

/* What was done about faults. The backend and the job add to it, and the job clears it. */
struct recovery {
	uint64_t retries;		    /* after errors */
	uint64_t moved_writes, held_writes; /* by the fence */
	uint64_t wait_ns;		    /* the longest that it held one */
	uint64_t pause_ns;		    /* for which it left the job nothing to do */
};

struct queue {
	/* Set by the job. */
	struct volume *volumes;
	unsigned volume_count;
	unsigned depth;
	const struct mix *mix; /* what to expect */
	uint64_t largest_io; /* read or write; a rare one may be larger, and is never `unwanted` */
	bool reads, writes, trims;
	bool may_drop_reads;	  /* their data need not even be copied out of the kernel */
	uint64_t timeout_ns;	  /* of a request */
	const volatile int *stop; /* nonzero: do not wait for a connection */

	/* Finished requests, until the job takes them. The job provides room for `depth`. */
	struct request **done;
	unsigned done_count;
	bool may_have_more; /* the last poll stopped at a full batch */

	/* Set by the backend. `outages`, `paths` and `failovers` outlast stop(), for the report. */
	unsigned connections;
	unsigned wire_depth;	/* requests that the target's queues let through */
	const char *bottleneck; /* what else holds requests back, for a warning; or NULL */
	bool drops_reads;
	struct tcp_sending tcp; /* of the first such connection */
	struct outage *outages;
	struct path *paths; /* NULL: the backend has no such thing */
	struct failover *failovers;
	unsigned outage_count, path_count, failover_count;
	const atomic_uint *fenced_ranges; /* of the whole process; NULL: the backend has no fence */
	unsigned fenced_count;		  /* requests that wait behind it */
	unsigned unanswered_writes;	  /* that were put behind it */
	struct recovery recovery;
	void *state;
};

struct backend {
	const char *kernel_io; /* the kernel's interface, for the report; NULL if it is not used */

	/*
	 * Volumes are the kernel's files and devices. They may be mounted or change in size, fio
	 * can open and sync them, and the kernel checks each request's alignment.
	 */
	bool has_files;
	bool needs_spdk;       /* nvme_env_count() and nvme_env_start() come before open() */
	bool resolves_address; /* open() looks names up: once will do for a section */
	bool gains_by_turns;   /* requests to one volume share a send, so long turns are faster */
	bool ignores_sync;     /* O_SYNC and O_DSYNC have no effect, which a user should be told */

	/* May succeed with a warning in `cause`, which is empty before. close() follows anyway. */
	int (*open)(struct volume *volume, const volatile int *stop, struct cause *cause);
	void (*close)(struct volume *volume);

	/*
	 * Optional; after all of a queue's volumes are open. Those that are one namespace become
	 * paths of the first of them, and leave the array. May succeed with a note in `cause`.
	 */
	int (*join)(struct queue *queue, struct cause *cause);

	/* Memory for I/O, aligned to a page. */
	void *(*alloc)(size_t size);
	void (*free)(void *memory, size_t size);

	/* stop() follows start() even if that failed, and waits for nothing outstanding. */
	int (*start)(struct queue *queue, struct cause *cause);
	void (*stop)(struct queue *queue);

	/* Cannot fail: a request that cannot be sent is finished with an error. */
	void (*submit)(struct queue *queue, struct request *request);

	/* Send what was submitted and collect what has finished. May sleep up to `max_wait_ns`. */
	void (*poll)(struct queue *queue, uint64_t max_wait_ns);

	/*
	 * A request has waited `waited_ns` in vain: finish it, and others on its connection, with
	 * ETIMEDOUT, or send them again on another connection. Wait for one only if `may_wait`.
	 */
	void (*give_up)(struct queue *queue, const struct request *late, uint64_t waited_ns,
			bool may_wait);

	/* With `fenced_ranges`: whether a request would have to wait behind the fence. */
	bool (*is_fenced)(const struct queue *queue, const struct request *request);

	/*
	 * Optional, for each request that has just succeeded: sets `state` if it knows the network
	 * that the request took. After one that `is_slow` it looks afresh.
	 */
	void (*network)(struct queue *queue, const struct request *request, uint64_t now_ns,
			bool is_slow, struct network_state *state);

	/* Optional: the target's number for one of a volume's queue pairs. */
	unsigned (*queue_id)(const struct queue *queue, unsigned volume, unsigned connection);
};

#define PATH_IS_DOWN "%s is down, and is joined when it comes up: %s"
#define NO_ANSWER "timed out: no answer for %.1f s (nvmf_io_timeout)"

extern const struct backend backend_nvme, backend_aio, backend_null;

/* For devices and files: io_uring, or Linux AIO where that is denied. */
const struct backend *backend_kernel(void);

static inline void queue_finish(struct queue *queue, struct request *request)
{
	queue->done[queue->done_count++] = request;
}

/* Set a request's error and say why. Does not finish it. */
void request_fail(struct request *request, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Ordinary memory, on transparent hugepages where the kernel grants them. */
void *plain_alloc(size_t size);
void plain_free(void *memory, size_t size);

#endif
