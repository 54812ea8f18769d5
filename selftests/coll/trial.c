// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The values are small whole numbers, so no order of combining rounds any. */
#include <stdlib.h>
#include <string.h>

#include "../harness/check.h"
#include "trial.h"

static bool is_signed(uint32_t type)
{
	return type >= WEFT_FP16 || type % 2 == 0;
}

static bool reduces(uint32_t kind)
{
	return kind == WEFT_REDUCE || kind == WEFT_ALLREDUCE ||
	       kind == WEFT_REDUCE_SCATTER;
}

/* Element @i of a rank's input. */
static int64_t input(const struct trial *trial, uint32_t rank, size_t i)
{
	uint32_t hash = (i * 4099 + rank * 131 + trial->seed) * 2654435761U >>
			20;
	uint32_t type = trial->coll.type;

	if (reduces(trial->coll.kind) && trial->coll.op == WEFT_PROD)
		return (hash % 8 == 0 ? 2 : 1) *
		       (hash & 8 && is_signed(type) ? -1 : 1);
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
	};

	return results[op];
}

/* Element @i of this member's output. */
static int64_t output(const struct trial *trial, size_t i)
{
	size_t count = trial->coll.count, own = trial->rank * count;
	int64_t value;

	switch (trial->coll.kind) {
	case WEFT_BROADCAST:
		return input(trial, trial->coll.root, i);
	case WEFT_GATHER:
	case WEFT_ALLGATHER:
		return input(trial, i / count, i % count);
	case WEFT_SCATTER:
		return input(trial, trial->coll.root, own + i);
	case WEFT_ALLTOALL:
		return input(trial, i / count, own + i % count);
	case WEFT_REDUCE_SCATTER:
		i += own;
	}
	value = input(trial, 0, i);
	for (uint32_t rank = 1; rank < trial->size; rank++)
		value = combine(trial->coll.op, value, input(trial, rank, i));
	return value;
}

static size_t inputs(const struct trial *trial)
{
	uint32_t kind = trial->coll.kind;

	if ((kind == WEFT_BROADCAST || kind == WEFT_SCATTER) &&
	    trial->rank != trial->coll.root)
		return 0;
	return trial->coll.count * (kind >= WEFT_SCATTER ? trial->size : 1);
}

static size_t outputs(const struct trial *trial)
{
	uint32_t kind = trial->coll.kind;
	bool many = kind == WEFT_GATHER || kind == WEFT_ALLGATHER ||
		    kind == WEFT_ALLTOALL;

	if (kind == WEFT_BARRIER ||
	    ((kind == WEFT_REDUCE || kind == WEFT_GATHER) &&
	     trial->rank != trial->coll.root))
		return 0;
	return trial->coll.count * (many ? trial->size : 1);
}

void trial_prepare(struct trial *trial, uint32_t rank, uint32_t size)
{
	struct weft_coll *coll = &trial->coll;
	size_t element = weft_type_size(coll->type), in, out;
	char *start;

	trial->rank = rank;
	trial->size = size;
	in = inputs(trial) * element;
	out = outputs(trial) * element;
	trial->in_place &= in && out;
	trial->in_place |= coll->kind == WEFT_BROADCAST;
	if (trial->in_place && coll->kind == WEFT_SCATTER)
		out = 0;
	else if (trial->in_place && in > out)
		out = in;
	trial->buffers[1] = out ? memset(malloc(out), 0xa5, out) : NULL;
	coll->out = trial->buffers[1];
	trial->buffers[0] = in && !(trial->in_place && out) ? malloc(in) : NULL;
	coll->in = trial->buffers[0];
	start = trial->buffers[0] ?: trial->buffers[1];
	if (!coll->in &&
	    (coll->kind == WEFT_GATHER || coll->kind == WEFT_ALLGATHER) && in)
		start += rank * in;
	for (size_t i = 0; i < in / element; i++) {
		uint64_t bits = encode(coll->type, input(trial, rank, i));

		memcpy(start + i * element, &bits, element);
	}
}

void trial_free(struct trial *trial)
{
	free(trial->buffers[0]);
	free(trial->buffers[1]);
}

void trial_check(struct trial *trial)
{
	const struct weft_coll *coll = &trial->coll;
	size_t element = weft_type_size(coll->type);
	size_t count = coll->out ? outputs(trial) : 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t bits = encode(coll->type, output(trial, i));

		if (memcmp(trial->buffers[1] + i * element, &bits, element))
			fail("kind %u, type %u, op %u, root %u, count %zu%s: rank %u of %u has a wrong element %zu",
			     coll->kind, coll->type, coll->op, coll->root,
			     coll->count, trial->in_place ? ", in place" : "",
			     trial->rank, trial->size, i);
	}
	trial_free(trial);
}
