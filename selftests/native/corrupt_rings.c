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

#define BULK_RECORD(_type)                                                    \
	{                                                                     \
		.type = _type, .len = sizeof(struct weft_bulk_desc), .tag = 1 \
	}
#define STREAM_RECORD(step)                                           \
	{                                                             \
		.type = WEFT_RECORD_BULK, .flags = WEFT_SPACE_STREAM, \
		.len = sizeof(struct weft_bulk_desc),                 \
		.tag = WEFT_STREAM_TAG(step, 0)                       \
	}

static void forge_bulk(struct weft_ring *ring, uint32_t pos,
		       struct weft_record rec, struct weft_bulk_desc desc)
{
	memcpy(record_at(ring, pos) + 1, &desc, sizeof(desc));
	forge(ring, pos, rec);
}

FIXTURE(record)
{
	struct trio t;
};

FIXTURE_VARIANT(record)
{
	struct weft_record rec;
	struct weft_bulk_desc desc;
	/* A message that is half there goes first. */
	bool after_half;
	/* Valid records go first, up to the last line of the ring. */
	bool at_end;
};

FIXTURE_VARIANT_ADD(record, no_type){
	.rec.type = 0,
};

FIXTURE_VARIANT_ADD(record, unknown_type){
	.rec.type = WEFT_RECORD_FILLED + 1,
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

FIXTURE_VARIANT_ADD(record, short_bulk){
	.rec = { .type = WEFT_RECORD_BULK, .len = 8 },
	.desc = { 0, 8, 8, 0 },
};

FIXTURE_VARIANT_ADD(record, bulk_past_the_area){
	.rec = BULK_RECORD(WEFT_RECORD_BULK),
	.desc = { WEFT_BULK_BLOCKS - 1, WEFT_BULK_BLOCK + 1, 0, 0 },
};

FIXTURE_VARIANT_ADD(record, bulk_overfilled){
	.rec = BULK_RECORD(WEFT_RECORD_BULK),
	.desc = { 0, 8, 9, 0 },
};

FIXTURE_VARIANT_ADD(record, bulk_before_the_last_is_whole){
	.rec = BULK_RECORD(WEFT_RECORD_BULK),
	.desc = { 10, 8, 8, 0 },
	.after_half = true,
};

FIXTURE_VARIANT_ADD(record, filled_with_no_message){
	.rec = BULK_RECORD(WEFT_RECORD_FILLED),
	.desc = { 0, 8, 8, 0 },
};

FIXTURE_VARIANT_ADD(record, filled_backwards){
	.rec = BULK_RECORD(WEFT_RECORD_FILLED),
	.desc = { 0, LARGE, 1, 0 },
	.after_half = true,
};

FIXTURE_VARIANT_ADD(record, filled_with_another_length){
	.rec = BULK_RECORD(WEFT_RECORD_FILLED),
	.desc = { 0, 2 * LARGE, 2 * LARGE, 0 },
	.after_half = true,
};

FIXTURE_VARIANT_ADD(record, fragment_of_no_stream){
	.rec = STREAM_RECORD(WEFT_STREAM_FRAGMENT),
	.desc = { 0, 8, 8, 0 },
};

FIXTURE_VARIANT_ADD(record, announce_of_nothing){
	.rec = STREAM_RECORD(WEFT_STREAM_ANNOUNCE),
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
	if (variant->after_half) {
		forge_bulk(t->ring, pos,
			   (struct weft_record)BULK_RECORD(WEFT_RECORD_BULK),
			   (struct weft_bulk_desc){ 0, LARGE, LARGE / 2, 0 });
		pos += WEFT_LINE;
	}
	forge_bulk(t->ring, pos, variant->rec, variant->desc);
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

TEST_F(ring, rts_that_names_the_bulk_area)
{
	struct trio *t = &self->t;
	struct weft_rts rts = { .len = LARGE, .handle = 1U << 30 };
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
