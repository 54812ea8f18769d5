// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checking a collective's arguments, and finding its buffers and blocks. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "../core/util.h"
#include "args.h"
#include "reduce.h"

/* Whether this member's input or output has a block for each rank. */
static bool args_have_all_blocks(const struct weft_coll_args *args, bool output)
{
	uint32_t kind = args->kind;

	if (weft_kind_has_root(kind) && args->rank != args->root)
		return false;
	if (output)
		return kind == WEFT_GATHER || kind == WEFT_ALLGATHER ||
		       kind == WEFT_ALLTOALL;
	return kind >= WEFT_SCATTER;
}

/* @parts is 2 for complex numbers, and otherwise 1. */
static int args_copy_blocks(struct weft_coll_args *args, bool output,
			    const struct weft_block *list, size_t parts)
{
	size_t size = args->layout->size;
	size_t most = SSIZE_MAX / args->element / parts;
	struct weft_block *copy = args->blocks + output * size;

	if (!list)
		return -EFAULT;
	for (size_t rank = 0; rank < size; rank++) {
		size_t count = list[rank].count;

		if (count > most / size ||
		    (count && list[rank].offset > most - count))
			return -EINVAL;
		copy[rank].offset = count ? list[rank].offset * parts : 0;
		copy[rank].count = count * parts;
		args->count = max_size(args->count, count * parts);
		args->total += count * parts;
	}
	return 0;
}

static int args_set_blocks(struct weft_coll_args *args,
			   struct weft_block_lists lists, size_t parts)
{
	bool has_in = args_have_all_blocks(args, false);
	bool has_out = args_have_all_blocks(args, true);
	int err = 0;

	if (args->kind == WEFT_ALLTOALL && args->in_place)
		lists.in = lists.out;
	args->blocks = calloc(args->layout->size, 2 * sizeof(*args->blocks));
	if (!args->blocks)
		return -ENOMEM;
	if (has_in)
		err = args_copy_blocks(args, false, lists.in, parts);
	if (has_out && !err)
		err = args_copy_blocks(args, true, lists.out, parts);
	if (!err && has_in && has_out &&
	    weft_coll_args_block(args, false, args->rank).count !=
		    weft_coll_args_block(args, true, args->rank).count)
		return -EINVAL;
	return err;
}

/* An empty vector or tensor has a null pointer, which then is not in place. */
static bool blocks_are_empty(const struct weft_block *list, size_t size)
{
	if (!list)
		return false;
	for (size_t rank = 0; rank < size; rank++)
		if (list[rank].count)
			return false;
	return true;
}

static bool coll_op_is_valid(const struct weft_coll *coll)
{
	if (coll->op == WEFT_AVG)
		return coll->type >= WEFT_FP16;
	return !weft_combine(NULL, NULL, NULL, 0, coll->type, coll->op);
}

static bool args_lack_buffer(const struct weft_coll_args *args,
			     const struct weft_coll *coll)
{
	bool is_root = args->rank == args->root;

	if (!args->count || (coll->in && coll->out))
		return false;
	if (args->kind == WEFT_SCATTER)
		return !(is_root ? coll->in : coll->out);
	if (!is_root && args->kind == WEFT_GATHER)
		return !coll->in;
	if (!is_root && args->kind == WEFT_REDUCE)
		return !coll->in && !coll->out;
	return !coll->out && (!coll->in || weft_coll_args_span(args, true));
}

/*
 * @lists is NULL for equal counts.  Fields that the kind does not use are
 * ignored, so members need not agree on them.  The caller frees @args even
 * after an error.
 */
int weft_coll_args_init(struct weft_coll_args *args,
			const struct weft_layout *layout, uint32_t rank,
			const struct weft_coll *coll,
			const struct weft_block_lists *lists)
{
	size_t parts = 1 + weft_type_is_complex(coll->type);
	uint32_t kind = coll->kind;
	int err = 0;

	*args = (struct weft_coll_args){
		.layout = layout,
		.rank = rank,
		.kind = kind,
		.root = weft_kind_has_root(kind) ? coll->root : 0,
		.element = 1,
		.uneven = lists,
	};
	if (kind > WEFT_ALLTOALL || (lists && kind < WEFT_GATHER))
		return -EINVAL;
	if (kind == WEFT_BARRIER)
		return 0;
	args->at_most = lists && lists->at_most &&
			!weft_coll_args_are_common(args);
	args->element = weft_type_size(weft_type_real(coll->type));
	if (!args->element || args->root >= layout->size ||
	    (weft_kind_reduces(kind) && !coll_op_is_valid(coll)))
		return -EINVAL;

	if (kind == WEFT_SCATTER)
		args->in_place = !coll->out && rank == args->root;
	else if (kind == WEFT_ALLTOALL && lists)
		args->in_place = !coll->in &&
				 !blocks_are_empty(lists->in, layout->size);
	else if (kind != WEFT_BROADCAST)
		args->in_place = !coll->in || coll->in == coll->out;
	if (lists && (!weft_kind_has_root(kind) || rank == args->root)) {
		err = args_set_blocks(args, *lists, parts);
	} else if (__builtin_mul_overflow(coll->count, parts, &args->count) ||
		   args->count > SSIZE_MAX / (args->element * layout->size)) {
		err = -EINVAL;
	} else {
		args->total = args->count * layout->size;
	}
	return err ?: args_lack_buffer(args, coll) ? -EFAULT : 0;
}

void weft_coll_args_free(struct weft_coll_args *args)
{
	free(args->blocks);
}

/* The input of a collective in place lies in its output. */
const char *weft_coll_args_input(const struct weft_coll_args *args,
				 const struct weft_coll *coll)
{
	const char *out = coll->out;

	if (args->kind != WEFT_BROADCAST && coll->in)
		return coll->in;
	if (!out || (args->kind != WEFT_GATHER && args->kind != WEFT_ALLGATHER))
		return out;
	return out + weft_coll_args_block(args, true, args->rank).offset *
			     args->element;
}

/*
 * Whether the result must be kept apart until the end.  In place, that of a
 * reduce-scatter replaces input which other segments may still need.
 */
bool weft_coll_args_defer_result(const struct weft_coll_args *args)
{
	return args->kind == WEFT_REDUCE_SCATTER && args->in_place &&
	       weft_coll_args_block(args, false, args->rank).offset;
}

/* Elements from the start of the input or the output to its end. */
size_t weft_coll_args_span(const struct weft_coll_args *args, bool output)
{
	size_t end = 0;

	if (!args_have_all_blocks(args, output)) {
		if (output && args->rank != args->root &&
		    (args->kind == WEFT_REDUCE || args->kind == WEFT_GATHER))
			return 0;
		return weft_coll_args_block(args, !output, args->rank).count;
	}
	for (uint32_t rank = 0; rank < args->layout->size; rank++) {
		struct weft_block block = weft_coll_args_block(args, output,
							       rank);

		end = max_size(end, block.offset + block.count);
	}
	return end;
}

/* The count; or if they are unequal, a hash of those that all members know. */
uint64_t weft_coll_args_counts(const struct weft_coll_args *args)
{
	bool output = args->kind == WEFT_ALLGATHER;
	uint64_t hash = 0;

	if (!args->uneven)
		return args->count;
	if (!weft_coll_args_are_common(args))
		return 0;
	for (uint32_t rank = 0; rank < args->layout->size; rank++)
		hash = weft_hash_mix(
			hash, weft_coll_args_block(args, output, rank).count);
	return hash;
}

/* A hash of the block that this member gets from @peer, or gives to it. */
static uint64_t args_block_hash(const struct weft_coll_args *args, bool gets,
				uint32_t peer)
{
	uint64_t from = gets ? peer : args->rank, to = gets ? args->rank : peer;

	return weft_hash_mix(weft_hash_mix(0, from << 32 | to),
			     weft_coll_args_block(args, gets, peer).count);
}

/*
 * For counts that only senders and receivers know: hashes of the blocks that
 * this member gives, less those that it gets.  If all agree, they add up to 0.
 */
uint64_t weft_coll_args_balance(const struct weft_coll_args *args)
{
	uint64_t sum = 0;

	if (weft_coll_args_are_common(args))
		return 0;
	for (uint32_t peer = 0; peer < args->layout->size; peer++) {
		bool is_root = peer == args->root;

		if (peer == args->rank)
			continue;
		if (args_have_all_blocks(args, false) ||
		    (is_root && args->kind == WEFT_GATHER))
			sum += args_block_hash(args, false, peer);
		if (args_have_all_blocks(args, true) ||
		    (is_root && args->kind == WEFT_SCATTER))
			sum -= args_block_hash(args, true, peer);
	}
	return sum;
}
