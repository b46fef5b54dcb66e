/* The witness is the other end of a real connection, which reads when the test says so. */
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include "backend/nvme/splice.h"

#define BATCH (60 * KIB + 72)

struct wire {
	struct splice_pipe pipe;
	struct splice_ring ring;
	int near, far;
	uint64_t sent, received;
};

static unsigned char byte_at(uint64_t place)
{
	return place * UINT64_C(0x9e3779b97f4a7c15) >> 56;
}

static void wire_open(struct wire *wire, int buffer_bytes)
{
	struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	*wire = (struct wire){.near = socket(AF_INET, SOCK_STREAM, 0)};
	setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof(buffer_bytes));
	setsockopt(wire->near, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));
	assert_int_equal(bind(listener, &place, sizeof(place)), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, &place, &(socklen_t){sizeof(place)}), 0);
	assert_int_equal(connect(wire->near, &place, sizeof(place)), 0);
	wire->far = accept(listener, NULL, NULL);
	close(listener);
	fcntl(wire->near, F_SETFL, O_NONBLOCK);
	assert_int_equal(splice_pipe_open(&wire->pipe), 0);
	splice_ring_open(&wire->ring, &wire->pipe, 0);
}

static void wire_close(struct wire *wire)
{
	splice_ring_close(&wire->ring);
	splice_pipe_close(&wire->pipe);
	close(wire->near);
	close(wire->far);
}

/* The next bytes, as a header and data, from a buffer that is spoiled at once. */
static ssize_t offer(struct wire *wire, size_t bytes)
{
	static unsigned char batch[MIB];
	struct iovec pieces[] = {{batch, 72}, {batch + 72, bytes - 72}};

	for (size_t i = 0; i < bytes; i++)
		batch[i] = byte_at(wire->sent + i);

	ssize_t sent =
		splice_send(&wire->ring, wire->near,
			    &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, MSG_NOSIGNAL);

	memset(batch, 0, bytes);
	wire->sent += sent > 0 ? sent : 0;
	return sent;
}

static void receive_all(struct wire *wire)
{
	unsigned char part[16 * KIB];

	while (wire->received < wire->sent) {
		ssize_t length = read(wire->far, part, sizeof(part));

		assert_true(length > 0);
		for (ssize_t i = 0; i < length; i++)
			if (part[i] != byte_at(wire->received++))
				fail_msg("byte %ju is wrong", (uintmax_t)wire->received - 1);
	}
	assert_int_equal(wire->received, wire->sent);
}

TEST(a_ring_comes_round_as_the_target_answers)
{
	struct wire wire;

	wire_open(&wire, MIB);
	for (unsigned i = 0; i < 40; i++) {
		assert_int_equal(offer(&wire, BATCH), BATCH);
		receive_all(&wire);
		splice_release(&wire.ring, wire.ring.head);
	}
	assert_int_equal(wire.ring.head, 40 * BATCH);
	assert_int_equal(offer(&wire, 4 * KIB), 4 * KIB);
	assert_int_equal(wire.ring.head, 40 * BATCH);
	receive_all(&wire);
	wire_close(&wire);
}

TEST(what_the_target_has_not_read_stays_as_it_was_sent)
{
	struct wire wire;

	wire_open(&wire, MIB);
	while (offer(&wire, BATCH) > 0)
		continue;
	assert_true(wire.ring.head && wire.sent > wire.ring.size + BATCH);
	/* As after a failover, whose new ring may get the same addresses. */
	splice_ring_close(&wire.ring);
	splice_ring_open(&wire.ring, &wire.pipe, 0);
	receive_all(&wire);
	wire_close(&wire);
}

TEST(a_full_socket_loses_and_repeats_nothing)
{
	struct wire wire;

	wire_open(&wire, 64 * KIB);
	for (unsigned i = 0; i < 10; i++) {
		uint64_t head = wire.ring.head;

		assert_true(offer(&wire, 4 * KIB) > 0);
		while (offer(&wire, MIB) > 0)
			continue;
		assert_int_equal(errno, EAGAIN);
		assert_true(wire.ring.head > head);
		receive_all(&wire);
		splice_release(&wire.ring, wire.ring.head);
		poll(&(struct pollfd){wire.near, POLLOUT, 0}, 1, -1);
	}
	wire_close(&wire);
}

TEST(a_broken_connection_is_an_error_and_no_signal)
{
	struct wire wire;

	wire_open(&wire, MIB);
	shutdown(wire.near, SHUT_WR);
	assert_int_equal(offer(&wire, BATCH), -1);
	assert_int_equal(errno, EPIPE);
	wire_close(&wire);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ring_comes_round_as_the_target_answers),
		cmocka_unit_test(what_the_target_has_not_read_stays_as_it_was_sent),
		cmocka_unit_test(a_full_socket_loses_and_repeats_nothing),
		cmocka_unit_test(a_broken_connection_is_an_error_and_no_signal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
