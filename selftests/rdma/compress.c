// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends that ask for compression. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/test.h"
#include "fabric.h"

#define DAMAGE_FILE "/sys/kernel/debug/weft/damage"
#define SIZE (2 * MIB + 777)
#define TAG 5

FIXTURE(compress)
{
	struct peer peer;
};

FIXTURE_SETUP(compress)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(compress)
{
	write_text(DAMAGE_FILE, "0");
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(struct peer *peer, peer_fn *fn, uint64_t arg)
{
	peer_start(peer, open_ep(NULL), 1, fn, arg);
	return peer;
}

/* SIZE bytes, of which the first @noise do not shrink. */
static char *make_data(size_t noise)
{
	char *data = map_pages(SIZE);

	fill_records(data, noise, RECORD_SIZE);
	fill_records(data + noise, SIZE - noise, 8);
	return data;
}

static void post_compressed(struct peer *peer, struct iovec *iov, int count)
{
	struct weft_msg msg = {
		.iov = iov, .iov_count = count, .peer = peer->id, .tag = TAG
	};

	CHECK_EQ(weft_sendmsg(peer->ep, &msg, WEFT_COMPRESS), 0);
}

static void send_data(struct peer *peer, size_t noise, int status)
{
	struct iovec iov = { make_data(noise), SIZE };

	post_compressed(peer, &iov, 1);
	await_status(peer->ep, status);
}

/* While the receiver is parked, the kernel may match. */
static void take_data(struct peer *test)
{
	char *buf = map_pages(SIZE);

	CHECK_EQ(weft_recv(test->ep, test->id, buf, SIZE, TAG, NULL), 0);
	peer_park(test);
	await_status(test->ep, 0);
	CHECK(!memcmp(buf, make_data(test->arg), SIZE));
}

TEST_F(compress, shrinks_while_the_receiver_is_away)
{
	struct peer *peer = start(&self->peer, take_data, 0);
	uint64_t before = all_rails_bytes();

	peer_await_parked(peer);
	send_data(peer, 0, 0);
	peer_unpark(peer);
	EXPECT_LT(all_rails_bytes() - before, SIZE / 3);
	EXPECT_GT(counter(peer->ep, "rdma.bytes_saved"), SIZE * 2 / 3);
}

TEST_F(compress, noise_goes_as_it_is)
{
	struct peer *peer = start(&self->peer, take_data, SIZE);

	peer_await_parked(peer);
	send_data(peer, SIZE, 0);
	peer_unpark(peer);
	EXPECT_EQ(counter(peer->ep, "rdma.bytes_saved"), 0);
	EXPECT_EQ(counter(peer->ep, "rdma.bytes_direct"), SIZE);
}

static void take_truncated(struct peer *test)
{
	char *buf = map_pages(SIZE);
	struct iovec iov[] = { { buf, 70001 }, { buf + 70001, 300000 } };
	struct weft_msg msg = {
		.iov = iov, .iov_count = 2, .peer = test->id, .tag = TAG
	};

	CHECK_EQ(weft_recvmsg(test->ep, &msg, 0), 0);
	CHECK_EQ(await_status(test->ep, -EMSGSIZE).len, 370001);
	CHECK(!memcmp(buf, make_data(0), 370001));
	check_zero(buf + 370001, SIZE - 370001);
}

TEST_F(compress, vectors_and_truncation)
{
	struct peer *peer = start(&self->peer, take_truncated, 0);
	char *data = make_data(0);
	struct iovec iov[] = { { data, 5 },
			       { data + 5, 100000 },
			       { data + 100005, SIZE - 100005 } };

	post_compressed(peer, iov, 3);
	await_status(peer->ep, 0);
	EXPECT_GT(counter(peer->ep, "rdma.bytes_saved"), 0);
}

static void take_damage(struct peer *test)
{
	CHECK_EQ(weft_recv(test->ep, test->id, map_pages(SIZE), SIZE, TAG,
			   NULL),
		 0);
	await_status(test->ep, -EILSEQ);
	take_data(test);
}

TEST_F(compress, damage_fails_that_message_alone)
{
	struct peer *peer = start(&self->peer, take_damage, 0);

	write_text(DAMAGE_FILE, "1");
	send_data(peer, 0, -EILSEQ);
	peer_await_parked(peer);
	send_data(peer, 0, 0);
	peer_unpark(peer);
}

CLUSTER_MAIN
