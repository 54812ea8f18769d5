// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A local peer can write anything into its rings.  That harms only them. */
#include "endpoints.h"
#include "kselftest_harness.h"
#include "uapi/weft_ring.h"

#define LARGE (4 * WEFT_INJECT_MAX)

struct trio {
	struct weft_ep *victim;
	struct weft_ep *rogue;
	struct weft_ep *honest;
	/* From the rogue to the victim, with one line used. */
	struct weft_ring *ring;
};

static void trio_open(struct trio *t)
{
	t->victim = open_on(0, NULL);
	t->rogue = open_on(0, NULL);
	t->honest = open_on(0, NULL);
	check_path(t->rogue, t->victim);
	check_path(t->honest, t->victim);
	t->ring = model_ring(weft_address(t->rogue), weft_address(t->victim));
}

static void trio_close(struct trio *t)
{
	check_path(t->honest, t->victim);
	check_path(t->victim, t->honest);
	weft_close(t->rogue);
	weft_close(t->honest);
	weft_close(t->victim);
	CHECK_EQ(model_objects(), 0);
}

static struct weft_record *record_at(struct weft_ring *ring, uint32_t pos)
{
	return (void *)&ring->records[pos % WEFT_RING_SIZE];
}

static void forge(struct weft_ring *ring, uint32_t pos, struct weft_record rec)
{
	rec.stamp = WEFT_STAMP(pos);
	*record_at(ring, pos) = rec;
}

FIXTURE(record)
{
	struct trio t;
};

FIXTURE_VARIANT(record)
{
	struct weft_record rec;
	/* Valid records go first, up to the last line of the ring. */
	bool at_end;
};

FIXTURE_VARIANT_ADD(record, no_type){
	.rec.type = 0,
};

FIXTURE_VARIANT_ADD(record, unknown_type){
	.rec.type = WEFT_RECORD_RTS + 1,
};

FIXTURE_VARIANT_ADD(record, unknown_flag){
	.rec = { .type = WEFT_RECORD_EAGER, .flags = 0x80 },
};

FIXTURE_VARIANT_ADD(record, too_long){
	.rec = { .type = WEFT_RECORD_EAGER, .len = WEFT_EAGER_MAX + 1 },
};

FIXTURE_VARIANT_ADD(record, short_rts){
	.rec = { .type = WEFT_RECORD_RTS, .len = 8 },
};

FIXTURE_VARIANT_ADD(record, past_the_end){
	.rec = { .type = WEFT_RECORD_EAGER, .len = 33 },
	.at_end = true,
};

FIXTURE_VARIANT_ADD(record, endless_wraps){
	.rec.type = WEFT_RECORD_WRAP,
};

FIXTURE_SETUP(record)
{
	trio_open(&self->t);
}

FIXTURE_TEARDOWN(record)
{
	trio_close(&self->t);
}

TEST_F(record, fails_only_its_ring)
{
	struct trio *t = &self->t;
	weft_peer_t rogue = add_peer(t->victim, t->rogue);
	uint32_t pos = WEFT_LINE;
	uint64_t word = 1;

	for (; variant->at_end && pos < WEFT_RING_SIZE - WEFT_LINE;
	     pos += WEFT_LINE)
		check_path(t->rogue, t->victim);
	ASSERT_EQ(weft_recv(t->victim, rogue, &word, 8, 0, NULL), 0);
	ASSERT_EQ(weft_recv(t->rogue, 0, NULL, 0, 0, NULL), 0);
	forge(t->ring, pos, variant->rec);
	if (variant->rec.type == WEFT_RECORD_WRAP)
		forge(t->ring, WEFT_RING_SIZE, variant->rec);

	EXPECT_EQ(next_completion(t->victim).status, -EBADMSG);
	EXPECT_EQ(word, 1);
	EXPECT_EQ(weft_inject(t->victim, rogue, NULL, 0, 0), -EBADMSG);
	EXPECT_EQ(next_completion(t->rogue).status, -ECONNRESET);
}

FIXTURE(ring)
{
	struct trio t;
};

FIXTURE_SETUP(ring)
{
	trio_open(&self->t);
}

FIXTURE_TEARDOWN(ring)
{
	trio_close(&self->t);
}

TEST_F(ring, rts_of_nothing)
{
	struct trio *t = &self->t;
	struct weft_rts rts = { .len = ~0ULL, .handle = 12345 };
	char buf[16];

	ASSERT_EQ(weft_recv(t->victim, WEFT_ANY_PEER, buf, 16, 0, NULL), 0);
	memcpy(record_at(t->ring, WEFT_LINE) + 1, &rts, sizeof(rts));
	forge(t->ring, WEFT_LINE,
	      (struct weft_record){ .type = WEFT_RECORD_RTS,
				    .len = sizeof(rts) });
	EXPECT_EQ(next_completion(t->victim).status, -EBADMSG);
}

/* The kernel has matched an RTS, and the library then reads a message. */
TEST_F(ring, record_changed_after_look_ahead)
{
	static char out[LARGE], in[LARGE];
	struct trio *t = &self->t;

	ASSERT_EQ(weft_recv(t->victim, WEFT_ANY_PEER, in, LARGE, 0, in), 0);
	ASSERT_EQ(weft_send(t->rogue, 0, out, LARGE, 0, NULL), 0);
	ASSERT_EQ(counter(t->victim, "lookahead.hits"), 1);
	record_at(t->ring, WEFT_LINE)->type = WEFT_RECORD_EAGER;
	EXPECT_EQ(next_completion(t->victim).status, -EBADMSG);
}

/* A rogue consumer gets no more than one ring of messages. */
TEST_F(ring, tail_ahead_of_the_head)
{
	struct trio *t = &self->t;
	weft_peer_t rogue = add_peer(t->victim, t->rogue);
	struct weft_ring *back;
	int sent = 0;

	check_path(t->victim, t->rogue);
	back = model_ring(weft_address(t->victim), weft_address(t->rogue));
	back->tail = 1U << 20;
	while (sent < 10000 && !weft_inject(t->victim, rogue, NULL, 0, 0))
		sent++;
	EXPECT_EQ(sent, WEFT_RING_SIZE / WEFT_LINE - 1);
	EXPECT_EQ(weft_inject(t->victim, rogue, NULL, 0, 0), -EBADMSG);
}

/* No garbage, but a payload that holds the stamps of the ring's next lap. */
TEST_F(ring, payload_that_looks_like_records)
{
	const uint32_t first = WEFT_LINE + sizeof(struct weft_record);
	static uint32_t out[WEFT_INJECT_MAX / 4], in[WEFT_INJECT_MAX / 4];
	struct weft_msg any = { .peer = WEFT_ANY_PEER, .ignore = ~0ULL };
	struct trio *t = &self->t;
	struct weft_completion info;

	for (uint32_t i = 0; i < WEFT_INJECT_MAX / 4; i++) {
		uint32_t pos = WEFT_RING_SIZE + first + 4 * i;

		out[i] = pos % WEFT_LINE ? WEFT_RECORD_EAGER : WEFT_STAMP(pos);
	}
	ASSERT_EQ(weft_recv(t->victim, 0, in, sizeof(in), 0, NULL), 0);
	ASSERT_EQ(weft_inject(t->rogue, 0, out, sizeof(out), 0), 0);
	ASSERT_EQ(next_completion(t->victim).len, sizeof(out));
	for (int i = 0; i < WEFT_RING_SIZE / WEFT_LINE; i++) {
		check_path(t->rogue, t->victim);
		ASSERT_EQ(weft_peek(t->victim, &any, 0, &info, NULL), -ENOMSG);
	}
}

TEST_HARNESS_MAIN
