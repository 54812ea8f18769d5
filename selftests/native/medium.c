// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Local messages in the bulk area, and those that arrive there in parts. */
#include <string.h>
#include <weft/pack.h>

#include "endpoints.h"
#include "kselftest_harness.h"
#include "lib/link/bulk_send.h"

#define MEDIUM 40001

static char out[WEFT_MEDIUM_MAX], in[WEFT_MEDIUM_MAX];

/* Each is the other's peer 0. */
FIXTURE(medium)
{
	struct weft_packer packer;
	struct weft_ep *a;
	struct weft_ep *b;
	size_t packed;
	/* What the receiver does while the sender packs its second chunk */
	int (*midway)(FIXTURE_DATA(medium) * self);
};

FIXTURE_SETUP(medium)
{
	uint64_t seed = 1;

	for (int i = 0; i < WEFT_MEDIUM_MAX; i++)
		out[i] = 1 + draw(&seed, 255);
	self->a = open_on(0, NULL);
	self->b = open_on(0, NULL);
	check_path(self->a, self->b);
}

FIXTURE_TEARDOWN(medium)
{
	weft_close(self->a);
	weft_close(self->b);
	EXPECT_EQ(model_objects(), 0);
}

/* Says whether the send has completed at once. */
static bool send_medium(struct weft_ep *ep, size_t len, uint64_t tag,
			uint32_t flags)
{
	struct weft_msg msg = { &(struct iovec){ out, len }, 1, .tag = tag };
	struct weft_completion done;

	CHECK_EQ(weft_sendmsg(ep, &msg, flags), 0);
	return weft_poll(ep, &done, 1) == 1 && !done.status;
}

static void recv_medium(struct weft_ep *ep, size_t len, uint64_t tag)
{
	memset(in, 0, len);
	CHECK_EQ(weft_recv(ep, 0, in, len, tag, NULL), 0);
	CHECK_EQ(next_completion(ep).len, len);
	CHECK(!memcmp(in, out, len));
}

TEST_F(medium, only_a_buffered_send_completes_before_its_receive)
{
	static const uint32_t waits[] = { 0, WEFT_BUFFERED | WEFT_DELIVERY };

	EXPECT_TRUE(send_medium(self->a, MEDIUM, 1, WEFT_BUFFERED));
	recv_medium(self->b, MEDIUM, 1);
	for (int i = 0; i < ARRAY_SIZE(waits); i++) {
		EXPECT_FALSE(send_medium(self->a, MEDIUM, 1, waits[i]));
		recv_medium(self->b, MEDIUM, 1);
		EXPECT_EQ(next_completion(self->a).status, 0);
	}
}

TEST_F(medium, an_unreceived_message_blocks_no_later_one)
{
	uint64_t doorbells = counter(self->a, "doorbells");

	ASSERT_TRUE(send_medium(self->a, MEDIUM, 1, WEFT_BUFFERED));
	for (int i = 0; i < 100; i++) {
		size_t len = WEFT_MEDIUM_MAX - 500 * i;

		ASSERT_TRUE(send_medium(self->a, len, 2, WEFT_BUFFERED));
		recv_medium(self->b, len, 2);
	}
	EXPECT_LT(counter(self->b, "unexpected.bytes"), 1000);
	recv_medium(self->b, MEDIUM, 1);
	EXPECT_EQ(counter(self->a, "doorbells"), doorbells);
}

TEST_F(medium, a_full_area_falls_back_to_a_rendezvous)
{
	int sent = 0;

	while (send_medium(self->a, WEFT_MEDIUM_MAX, 1, WEFT_BUFFERED))
		sent++;
	EXPECT_EQ(sent, 2);
	for (int i = 0; i <= sent; i++)
		recv_medium(self->b, WEFT_MEDIUM_MAX, 1);
	EXPECT_EQ(next_completion(self->a).status, 0);
}

/* A packer must not call weft, but the other endpoint shares nothing. */
static ssize_t pack_and_interrupt(struct weft_packer *packer, void *to,
				  size_t max)
{
	FIXTURE_DATA(medium) *self = (void *)packer;

	if (self->packed && self->midway) {
		int err = self->midway(self);

		self->midway = NULL;
		if (err)
			return err;
	}
	memcpy(to, out + self->packed, max);
	self->packed += max;
	return max;
}

static int send_interrupted(FIXTURE_DATA(medium) * self,
			    int (*midway)(FIXTURE_DATA(medium) *))
{
	self->packer = (struct weft_packer){ pack_and_interrupt, NULL, MEDIUM };
	self->packed = 0;
	self->midway = midway;
	memset(in, 0, MEDIUM);
	CHECK_EQ(weft_send_packed(self->a, &(struct weft_msg){}, &self->packer,
				  WEFT_BUFFERED),
		 0);
	return next_completion(self->a).status;
}

static int post_and_see_first_chunk(FIXTURE_DATA(medium) * self)
{
	struct weft_completion done;

	CHECK_EQ(weft_poll(self->b, &done, 1), 0);
	CHECK_EQ(weft_recv(self->b, 0, in, MEDIUM, 0, NULL), 0);
	CHECK_EQ(weft_poll(self->b, &done, 1), 0);
	CHECK(!memcmp(in, out, self->packed) && !in[self->packed]);
	return 0;
}

TEST_F(medium, the_receiver_copies_out_while_the_sender_copies_in)
{
	ASSERT_EQ(send_interrupted(self, post_and_see_first_chunk), 0);
	ASSERT_EQ(next_completion(self->b).len, MEDIUM);
	EXPECT_EQ(memcmp(in, out, MEDIUM), 0);
}

static int fail_to_pack(FIXTURE_DATA(medium) * self)
{
	return -EDOM;
}

static int post_and_fail_to_pack(FIXTURE_DATA(medium) * self)
{
	return post_and_see_first_chunk(self) ?: -EDOM;
}

TEST_F(medium, a_failed_pack_fails_the_receive)
{
	ASSERT_EQ(send_interrupted(self, post_and_fail_to_pack), -EDOM);
	ASSERT_EQ(next_completion(self->b).status, -EREMOTEIO);
	ASSERT_EQ(send_interrupted(self, fail_to_pack), -EDOM);
	ASSERT_EQ(weft_poll(self->b, NULL, 0), 0);
	ASSERT_EQ(weft_recv(self->b, 0, in, MEDIUM, 0, NULL), 0);
	ASSERT_EQ(next_completion(self->b).status, -EREMOTEIO);
	ASSERT_TRUE(send_medium(self->a, MEDIUM, 1, WEFT_BUFFERED));
	recv_medium(self->b, MEDIUM, 1);
}

static int die_with_receive_posted(FIXTURE_DATA(medium) * self)
{
	post_and_see_first_chunk(self);
	model_kill(weft_address(self->a));
	CHECK_EQ(next_completion(self->b).status, -ECONNRESET);
	return 0;
}

TEST_F(medium, half_a_message_fails_its_receive)
{
	send_interrupted(self, die_with_receive_posted);
}

static int die_unexpected(FIXTURE_DATA(medium) * self)
{
	model_kill(weft_address(self->a));
	CHECK_EQ(weft_poll(self->b, NULL, 0), 0);
	CHECK_EQ(weft_recv(self->b, WEFT_ANY_PEER, in, MEDIUM, 0, NULL), 0);
	CHECK_EQ(next_completion(self->b).status, -ECONNRESET);
	return 0;
}

TEST_F(medium, whole_messages_outlive_their_sender_and_half_of_one_does_not)
{
	ASSERT_TRUE(send_medium(self->a, MEDIUM, 1, WEFT_BUFFERED));
	send_interrupted(self, die_unexpected);
	recv_medium(self->b, MEDIUM, 1);
	EXPECT_EQ(counter(self->b, "unexpected.bytes"), 0);
}

TEST_HARNESS_MAIN
