// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The completion levels of fi_cq(3), between processes. */
#include "selftests/rdma/fabric.h"
#include "selftests/harness/test.h"
#include "side.h"

/* More than a channel takes flushes at once, and enough to earn a lane. */
#define MESSAGES 300
#define LAST_WORDS 10

static char buf[WEFT_INJECT_MAX];
static struct side side;

ON_BOTH_LINKS(level);

/* In two segments, and with its tag as its pattern's seed. */
static void post_at_level(size_t len, uint64_t tag, uint64_t flags)
{
	struct iovec iov[] = { { buf, 1 }, { buf + 1, len - 1 } };
	struct fi_msg_tagged msg = { .msg_iov = iov,
				     .iov_count = 2,
				     .addr = side.other,
				     .tag = tag,
				     .context = CONTEXT(tag) };

	pattern_fill(buf, len, tag);
	OK(fi_tsendmsg(side.ep, &msg, flags));
}

static void receive_in_order(uint64_t first, uint64_t count)
{
	for (uint64_t tag = first; tag < first + count; tag++) {
		struct fi_cq_tagged_entry entry;

		OK(fi_trecv(side.ep, buf, sizeof(buf), NULL, side.other, 0,
			    ~0ULL, buf));
		entry = next_success(&side, NULL);
		CHECK_EQ(entry.tag, tag);
		pattern_check(buf, entry.len, tag);
	}
}

static void receive_when_told(struct peer *test)
{
	uint64_t first = 0;

	side_meet(&side, NULL, test);
	for (uint64_t count; (count = peer_hear(test)); first += count)
		receive_in_order(first, count);
	side_close(&side);
}

TEST_F(level, transmit_complete_needs_no_receive)
{
	struct peer *peer = SPAWN(receive_when_told, 0);

	side_meet(&side, NULL, peer);
	for (int i = 0; i < MESSAGES; i++)
		post_at_level(8, i, FI_TRANSMIT_COMPLETE | FI_INJECT);
	post_at_level(sizeof(buf), MESSAGES, FI_TRANSMIT_COMPLETE);
	for (int i = 0; i <= MESSAGES; i++)
		expect(&side, CONTEXT(i));
	peer_tell(peer, MESSAGES + 1);
	peer_tell(peer, 0);
	side_close(&side);
}

TEST_F(level, delivery_and_match_complete_wait_for_the_receive)
{
	static const uint64_t levels[] = { FI_DELIVERY_COMPLETE,
					   FI_MATCH_COMPLETE };
	struct peer *peer = SPAWN(receive_when_told, 0);

	side_meet(&side, NULL, peer);
	for (int i = 0; i < 2; i++) {
		struct fi_cq_tagged_entry entry;

		post_at_level(8, i, levels[i] | FI_TRANSMIT_COMPLETE);
		EXPECT_EQ(-FI_EAGAIN,
			  fi_cq_sread(side.cq, &entry, 1, NULL, 100));
		peer_tell(peer, 1);
		expect(&side, CONTEXT(i));
	}
	peer_tell(peer, 0);
	side_close(&side);
}

static void close_after_each_message(struct peer *test)
{
	for (int i = 0; i < LAST_WORDS; i++) {
		side_meet(&side, NULL, test);
		receive_in_order(i, 1);
		side_close(&side);
	}
}

TEST_F(level, a_receiver_may_close_at_once)
{
	struct peer *peer = SPAWN(close_after_each_message, 0);

	for (int i = 0; i < LAST_WORDS; i++) {
		side_meet(&side, NULL, peer);
		post_at_level(8, i, FI_TRANSMIT_COMPLETE);
		expect(&side, CONTEXT(i));
		side_close(&side);
	}
}

TEST(transmit_complete_waits_for_the_network)
{
	struct fi_cq_tagged_entry entry;
	struct peer peer;
	ssize_t early;

	NEED_NODE(1);
	peer_spawn(&peer, 1, receive_when_told, 0);
	side_meet(&side, NULL, &peer);
	post_at_level(8, 0, FI_TRANSMIT_COMPLETE);
	expect(&side, CONTEXT(0));

	set_loss(0, true);
	post_at_level(8, 1, FI_TRANSMIT_COMPLETE);
	early = fi_cq_sread(side.cq, &entry, 1, NULL, 100);
	restore_rails();
	ASSERT_EQ(-FI_EAGAIN, early);
	expect(&side, CONTEXT(1));
	peer_tell(&peer, 2);
	peer_tell(&peer, 0);
	peer_join(&peer);
	side_close(&side);
}

OFI_MAIN
