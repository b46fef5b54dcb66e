/* One job's connections to one controller: making them, and making them again after a fault. */
#ifndef BACKEND_NVME_LINK_H
#define BACKEND_NVME_LINK_H

#include "backend/backend.h"
#include "backend/nvme/controller.h"
#include "backend/nvme/splice.h"
#include "backend/nvme/tcp_watch.h"

#define LINK_WHY_SIZE 56

struct link;

struct connection {
	struct spdk_nvme_qpair *qpair;
	struct link *link;
	int socket;	      /* on TCP, while `qpair` is connected; else -1 */
	unsigned outstanding; /* requests */
	bool is_polled;
	void *sink; /* where unwanted reads land; NULL: in their own buffers */
	struct splice_ring ring;
	struct tcp_watch tcp;
};

/* One namespace through one link: a path. */
struct access {
	struct link *link;
	struct volume *volume; /* with this path's address */
	struct access *next_of_link;
	struct geometry geometry;
	unsigned most_commands; /* that a request has outstanding */
	struct watch watch;

	/* The route's. */
	unsigned path; /* index in the queue's paths */
	unsigned outstanding;
	uint64_t sent; /* since the route last changed */
	unsigned rank;
	bool is_active, has_left, was_up, is_worse;
	bool had_path_error; /* that tells of no ANA state */
};

enum link_state {
	LINK_UP,
	LINK_CLOSING,	   /* SPDK may still hold its requests */
	LINK_RECONNECTING, /* a thread connects it, and owns its connections and geometries */
	LINK_DOWN,	   /* for good */
};

struct link {
	/* Set before link_start(). */
	struct queue *queue;
	struct access *accesses;
	const struct splice_pipe *pipe; /* the job's; if it is closed, all sends are copies */
	atomic_bool *has_changed;	/* set when it is reconnected, or has a `refusal` */

	enum link_state state;
	const struct address *address;
	struct controller *controller;
	struct connection *connections;
	unsigned connection_count, next_connection;
	unsigned wire_depth;
	uint64_t ana_transition_ns; /* ANATT: how long the target may need for a hand-over */
	bool drops_reads;	    /* what is meant for a sink stays in the kernel */
	bool is_watching;

	bool is_broken; /* a completion said so; link_drop() is yet to follow */
	int error;	/* why it last went down */
	char why[LINK_WHY_SIZE];
	pthread_t reconnect_thread;
	volatile int stops_reconnecting;
	atomic_bool is_reconnected;
	const char *_Atomic refusal; /* what is there now is not the job's namespace; or NULL */
};

/* With multipath it succeeds on a path that is down, which is then connected in the background. */
int link_start(struct link *link, struct cause *cause);

/*
 * Begin to close the connections. Each RDMA connection waits a second for a silent target, so all
 * of a job's must wait at once. link_stop() waits for the end.
 */
void link_hang_up(struct link *link);
void link_stop(struct link *link);

/* None of the following waits. */

/* Around each call that may have SPDK send on a connection; NULL afterwards. */
void connection_select(struct connection *connection);

/* Hang up after a fault, and have the controller ended. */
void link_drop(struct link *link, int error, const char *why);

/* For a closing link: true once SPDK has let go of all its requests. */
bool link_has_closed(struct link *link);

/* After that: connect again in the background, if the job rides out faults. */
void link_reconnect(struct link *link);

/* For a link that is being reconnected: true if it is up again. */
bool link_is_reconnected(struct link *link);

#endif
