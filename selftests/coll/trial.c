// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The values are small whole numbers, so no order of combining rounds any. */
#include <stdlib.h>
#include <string.h>

#include "../harness/check.h"
#include "lib/coll/args.h"
#include "trial.h"

#define FILLER 0x5a

static bool is_signed(uint32_t type)
{
	return type >= WEFT_FP16 || type % 2 == 0;
}

/* Number @i of a rank's input. */
static int64_t input(const struct trial *trial, uint32_t rank, size_t i)
{
	uint32_t hash = (i * 4099 + rank * 131 + trial->seed) * 2654435761U >>
			20;
	uint32_t type = trial->coll.type;

	if (weft_kind_reduces(trial->coll.kind) && trial->coll.op == WEFT_PROD)
		return (hash % 8 == 0 ? 2 : 1) *
		       (hash & 8 && is_signed(type) ? -1 : 1);
	/* Pairs of ranks cancel out, which leaves a whole average. */
	if (weft_kind_reduces(trial->coll.kind) && trial->coll.op == WEFT_AVG)
		return (int)(i % 5) + ((rank ^ 1) >= trial->size ? 0 :
				       rank % 2			 ? 1 :
								   -1);
	if (type == WEFT_FP16 || type == WEFT_BF16 ||
	    trial->coll.op >= WEFT_LAND)
		return (int)(hash % 5) - 2 * is_signed(type);
	return (int)(hash % 128) - 64 * is_signed(type);
}

static uint64_t encode(uint32_t type, int64_t value)
{
	union {
		double wide;
		float narrow;
		uint64_t bits;
	} word = { .bits = 0 };

	if (type < WEFT_FP16)
		return value;
	if (type == WEFT_FP64) {
		word.wide = value;
		return word.bits;
	}
	word.narrow = value;
	if (type == WEFT_FP16 && value)
		return (word.bits >> 16 & 0x8000) |
		       (((word.bits & INT32_MAX) >> 13) - (112 << 10));
	return type == WEFT_BF16 ? word.bits >> 16 : word.bits;
}

static int64_t combine(uint32_t op, int64_t a, int64_t b)
{
	const int64_t results[] = {
		[WEFT_SUM] = a + b,	    [WEFT_PROD] = (uint64_t)a * b,
		[WEFT_MIN] = a < b ? a : b, [WEFT_MAX] = a > b ? a : b,
		[WEFT_BAND] = a & b,	    [WEFT_BOR] = a | b,
		[WEFT_BXOR] = a ^ b,	    [WEFT_LAND] = a && b,
		[WEFT_LOR] = a || b,	    [WEFT_LXOR] = !a != !b,
		[WEFT_AVG] = a + b,
	};

	return results[op];
}

/* Numbers in an element. */
static size_t parts(const struct trial *trial)
{
	return trial->coll.type > WEFT_FP64 ? 2 : 1;
}

static uint32_t number_type(const struct trial *trial)
{
	uint32_t type = trial->coll.type;

	return type > WEFT_FP64 ? type - WEFT_COMPLEX_FP32 + WEFT_FP32 : type;
}

/* Whether this member's input or output has a block for each rank. */
static bool has_all_blocks(const struct trial *trial, bool output)
{
	uint32_t kind = trial->coll.kind;

	if (kind == (output ? WEFT_GATHER : WEFT_SCATTER))
		return trial->rank == trial->coll.root;
	return kind == WEFT_ALLTOALL ||
	       kind == (output ? WEFT_ALLGATHER : WEFT_REDUCE_SCATTER);
}

static uint32_t nr_blocks(const struct trial *trial, bool output)
{
	uint32_t kind = trial->coll.kind;
	bool only_root = output ?
				 kind == WEFT_REDUCE || kind == WEFT_GATHER :
				 kind == WEFT_BROADCAST || kind == WEFT_SCATTER;

	if (kind == WEFT_BARRIER ||
	    (only_root && trial->rank != trial->coll.root))
		return 0;
	return has_all_blocks(trial, output) ? trial->size : 1;
}

/* Of the block that this member exchanges with @peer, or else of its own. */
static size_t block_count(const struct trial *trial, bool output, uint32_t peer)
{
	uint32_t from = output ? peer : trial->rank;
	uint32_t key = has_all_blocks(trial, output) ? peer : trial->rank;

	if (!trial->uneven)
		return trial->coll.count;
	/* In place, two members swap blocks of one length. */
	if (trial->coll.kind == WEFT_ALLTOALL)
		key = peer + trial->rank + (trial->in_place ? 0 : from * 7);
	return trial->coll.count * ((key + trial->seed) * 2654435761U >> 30) /
	       3;
}

/*
 * Returns the buffer's elements.  Unequal blocks lie in the reverse order of
 * their ranks, each after a gap of one element.
 */
static size_t lay_out(struct trial *trial, bool output)
{
	uint32_t count = nr_blocks(trial, output);
	bool scattered = trial->uneven && has_all_blocks(trial, output);
	size_t end = 0;

	trial->blocks[output] = calloc(count, sizeof(struct weft_block));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t peer = scattered ? count - 1 - i : i;
		struct weft_block *block = &trial->blocks[output][peer];

		block->offset = end + scattered;
		block->count = block_count(trial, output, peer);
		end = block->offset + block->count;
	}
	return end;
}

/* Where a block's numbers start, among those that input() makes up. */
static size_t block_start(const struct trial *trial, uint32_t peer)
{
	return trial->coll.kind >= WEFT_SCATTER ? peer * 1000003UL : 0;
}

/* Number @i of the block that this member's output has from @peer. */
static uint64_t output(const struct trial *trial, uint32_t peer, size_t i)
{
	uint32_t kind = trial->coll.kind, op = trial->coll.op;
	int64_t value;

	i += block_start(trial, trial->rank);
	if (kind == WEFT_BROADCAST || kind == WEFT_SCATTER)
		peer = trial->coll.root;
	value = input(trial, peer, i);
	for (uint32_t rank = 1; weft_kind_reduces(kind) && rank < trial->size;
	     rank++)
		value = combine(op, value, input(trial, rank, i));
	if (weft_kind_reduces(kind) && op == WEFT_AVG)
		value /= (int64_t)trial->size;
	return encode(number_type(trial), value);
}

static void fill_input(struct trial *trial, char *start)
{
	size_t width = weft_type_size(number_type(trial));

	for (uint32_t peer = 0; peer < nr_blocks(trial, false); peer++) {
		struct weft_block block = trial->blocks[0][peer];
		char *at = start + block.offset * parts(trial) * width;

		for (size_t i = 0; i < block.count * parts(trial); i++) {
			uint64_t bits =
				encode(number_type(trial),
				       input(trial, trial->rank,
					     block_start(trial, peer) + i));

			memcpy(at + i * width, &bits, width);
		}
	}
}

void trial_prepare(struct trial *trial, uint32_t rank, uint32_t size)
{
	struct weft_coll *coll = &trial->coll;
	size_t element = weft_type_size(coll->type), in, out;
	bool in_place;
	char *start;

	trial->rank = rank;
	trial->size = size;
	in = lay_out(trial, false) * element;
	out = lay_out(trial, true) * element;
	in_place = (trial->in_place && in && out) ||
		   coll->kind == WEFT_BROADCAST;
	if (in_place && coll->kind == WEFT_SCATTER)
		out = 0;
	else if (in_place && in > out)
		out = in;
	trial->buffers[1] = out ? memset(malloc(out), FILLER, out) : NULL;
	coll->out = trial->buffers[1];
	trial->buffers[0] = in && !(in_place && out) ? calloc(1, in) : NULL;
	coll->in = trial->buffers[0];
	start = trial->buffers[0] ?: trial->buffers[1];
	if (!coll->in && in &&
	    (coll->kind == WEFT_GATHER || coll->kind == WEFT_ALLGATHER))
		start += trial->blocks[1][rank].offset * element;
	if (in)
		fill_input(trial, start);
	if (trial->uneven && weft_kind_has_root(coll->kind))
		coll->count = block_count(trial, coll->kind == WEFT_SCATTER,
					  rank);
}

void trial_free(struct trial *trial)
{
	for (int i = 0; i < 2; i++) {
		free(trial->buffers[i]);
		free(trial->blocks[i]);
	}
}

static void check_block(const struct trial *trial, uint32_t peer)
{
	const struct weft_coll *coll = &trial->coll;
	struct weft_block block = trial->blocks[1][peer];
	size_t width = weft_type_size(number_type(trial));
	char *at = trial->buffers[1] + block.offset * parts(trial) * width;

	if (trial->uneven && has_all_blocks(trial, true))
		CHECK(at[-1] == FILLER);
	for (size_t i = 0; i < block.count * parts(trial); i++) {
		uint64_t bits = output(trial, peer, i);

		if (memcmp(at + i * width, &bits, width))
			fail("kind %u, type %u, op %u, root %u, count %zu%s%s: rank %u of %u has a wrong number %zu in block %u",
			     coll->kind, coll->type, coll->op, coll->root,
			     coll->count, trial->uneven ? ", uneven" : "",
			     trial->in_place ? ", in place" : "", trial->rank,
			     trial->size, i, peer);
	}
}

void trial_check(struct trial *trial)
{
	for (uint32_t peer = 0;
	     trial->coll.out && peer < nr_blocks(trial, true); peer++)
		check_block(trial, peer);
	trial_free(trial);
}
