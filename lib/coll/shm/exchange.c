// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A team's gather, allgather, scatter and all-to-all.  A sender copies each
 * piece into the segment once, and its receivers copy it out.  A sender with a
 * block for each member packs a piece of each into one publication.
 */
#include "exchange.h"

/*
 * If lengths are pairwise, members take different numbers of steps.  All then
 * go on from this far ahead, which is enough for blocks of 256 GiB.
 */
#define PAIRWISE_STEPS ((1ULL << 28) + 1)
/* A packed piece then follows its block's length, for the receiver to check. */
#define PAIRWISE_HEADER 16
/* From this many bytes for all others, swapping is worth a second step. */
#define SWAP_MIN (16UL << 10)

static inline size_t pack_stride(const struct team_op *op)
{
	return op->piece + (op->args.pairwise ? PAIRWISE_HEADER : 0);
}

inline void team_pack_start(struct team_op *op)
{
	size_t others = op->cells.size - 1, share;

	op->swaps = false;
	op->piece = op->args.len;
	if (likely(!op->args.pairwise &&
		   op->args.len * others <= op->cells.slot_size))
		return;
	share = op->cells.slot_size / others / TEAM_LINE * TEAM_LINE;
	op->piece = share - (op->args.pairwise ? PAIRWISE_HEADER : 0);
}

static size_t pack_nr_pieces(const struct team_op *op)
{
	return (op->args.len - 1) / op->piece + 1;
}

/* After an even number of pieces, a slot is back in its owner's cache. */
static void pack_start_swapping(struct team_op *op)
{
	size_t pieces = round_up(pack_nr_pieces(op), 2);

	op->swaps = true;
	op->piece = round_up((op->args.len - 1) / pieces + 1, TEAM_LINE);
}

/* Where the current piece lies that place @from packs for place @to. */
inline char *team_packed(const struct team_op *op, uint32_t from, uint32_t to)
{
	const struct team_cells *cells = &op->cells;
	uint64_t step = op->swaps ? op->first : cells->step;
	bool swapped = (cells->step - step) % 2;
	uint32_t owner = swapped ? to : from, other = swapped ? from : to;
	size_t stride = pack_stride(op);

	return team_buffer(cells, owner, step, stride * (cells->size - 1)) +
	       team_place_after(cells, other, cells->size - owner) * stride -
	       op->piece;
}

/* Publish the current piece of every other member's block of the input. */
inline bool team_pack(struct team_op *op)
{
	struct team_cells *cells = &op->cells;
	bool has_slot = op->swaps && op->offset;

	if (!team_claim(cells, cells->step,
			has_slot ? 0 : pack_stride(op) * (cells->size - 1),
			TEAM_ALL))
		return false;
	if (op->swaps && !has_slot)
		team_lend(cells, cells->step, pack_nr_pieces(op));
	for (uint32_t i = 1; i < cells->size; i++) {
		uint32_t place = team_place_after(cells, cells->me, i);
		struct team_part part = team_block_part(op, &op->args.in,
							place);
		char *to = team_packed(op, cells->me, place);

		if (op->args.pairwise)
			*(uint64_t *)(to - PAIRWISE_HEADER) =
				team_block_len(&op->args, &op->args.in, place);
		team_copy(to, part.at, part.len);
	}
	team_publish(cells, cells->step, op->args.signature);
	return true;
}

/*
 * @place gives @given bytes, where this member expects @len.  If that is
 * allowed, the block is now that long.  Otherwise the two disagree.
 */
static noinline bool exchange_shorten(struct team_op *op, uint32_t place,
				      uint64_t given, size_t len)
{
	struct team_args *args = &op->args;

	if (!args->at_most || op->offset || given >= len ||
	    given % args->element) {
		op->cells.stall = (struct team_stall){ .place = place,
						       .disagrees = true };
		return false;
	}
	if (args->out.list)
		args->out.list[place].count = given / args->element;
	else
		args->len = given;
	return true;
}

/* Copy this member's piece from @place, for a block of @len bytes. */
static inline bool exchange_unpack(struct team_op *op, uint32_t place,
				   struct team_part to, size_t len)
{
	const char *from = team_packed(op, place, op->cells.me);
	uint64_t given;

	if (op->offset && !to.len)
		return true;
	if (!team_await(&op->cells, place, op->cells.step, op->args.signature))
		return false;
	given = op->args.pairwise ?
			READ_ONCE(*(const uint64_t *)(from - PAIRWISE_HEADER)) :
			len;
	if (unlikely(given != len)) {
		if (!exchange_shorten(op, place, given, len))
			return false;
		to.len = min_size(to.len, given);
	}
	team_deliver(op, to, from);
	return true;
}

/* The factor keeps another kind or type from passing for another length. */
static inline uint64_t block_signature(const struct team_op *op, size_t len)
{
	return op->args.pairwise ? op->args.signature * WEFT_HASH_FACTOR + len :
				   op->args.signature;
}

/* After a failed await: has @place published a shorter block that will do? */
static bool collect_shortens(struct team_op *op, uint32_t place, uint64_t step,
			     size_t len)
{
	const struct team_cell *cell = team_cell_of(&op->cells, place, step);

	return op->cells.stall.disagrees &&
	       exchange_shorten(op, place,
				READ_ONCE(cell->signature) -
					block_signature(op, 0),
				len);
}

/* Copy the piece that each other member publishes in @step into the output. */
inline bool team_collect(struct team_op *op, uint64_t step)
{
	struct team_cells *cells = &op->cells;
	const struct team_blocks *out = &op->args.out;

	for (; op->next < cells->size - 1; op->next++) {
		uint32_t place = team_place_after(cells, cells->me,
						  op->next + 1);
		struct team_part to = team_block_part(op, out, place);
		size_t len = team_block_len(&op->args, out, place);

		if (op->offset && !to.len)
			continue;
		if (!team_await(cells, place, step, block_signature(op, len))) {
			if (!collect_shortens(op, place, step, len))
				return false;
			to = team_block_part(op, out, place);
		}
		team_deliver(op, to, team_buffer(cells, place, step, to.len));
	}
	return true;
}

static inline void exchange_keep(struct team_op *op, struct team_part to,
				 const char *from)
{
	if (to.at != from)
		team_deliver(op, to, from);
}

static inline bool gather_piece(struct team_op *op)
{
	const struct team_args *args = &op->args;
	struct team_cells *cells = &op->cells;
	bool for_all = args->kind == WEFT_ALLGATHER;
	bool collects = for_all || cells->me == args->root;

	if (op->stage != TEAM_STAGE_GIVEN) {
		size_t len = team_block_len(args, &args->out, cells->me);
		struct team_part own = team_part_of(op, args->in.base, len);

		if (for_all || !collects) {
			char *to = team_claim(cells, cells->step, own.len,
					      for_all ? TEAM_ALL : args->root);

			if (!to)
				return false;
			team_copy(to, own.at, own.len);
			team_publish(cells, cells->step,
				     block_signature(op, len));
		}
		if (!collects)
			return true;
		exchange_keep(op, team_block_part(op, &args->out, cells->me),
			      own.at);
		op->stage = TEAM_STAGE_GIVEN;
	}
	return team_collect(op, cells->step);
}

static inline bool scatter_piece(struct team_op *op)
{
	const struct team_args *args = &op->args;
	uint32_t me = op->cells.me;
	size_t len = team_block_len(args, &args->in, me);
	struct team_part own = team_part_of(op, args->out.base,
					    args->out.base ? len : 0);

	if (me != args->root)
		return exchange_unpack(op, args->root, own, len);
	if (!team_pack(op))
		return false;
	exchange_keep(op, own, team_block_part(op, &args->in, me).at);
	return true;
}

static inline bool alltoall_piece(struct team_op *op)
{
	const struct team_args *args = &op->args;
	struct team_cells *cells = &op->cells;

	if (op->stage != TEAM_STAGE_GIVEN) {
		if (!team_pack(op))
			return false;
		exchange_keep(op, team_block_part(op, &args->out, cells->me),
			      team_block_part(op, &args->in, cells->me).at);
		op->stage = TEAM_STAGE_GIVEN;
	}
	for (; op->next < cells->size - 1; op->next++) {
		uint32_t place = team_place_after(cells, cells->me,
						  op->next + 1);

		if (!exchange_unpack(op, place,
				     team_block_part(op, &args->out, place),
				     team_block_len(args, &args->out, place)))
			return false;
	}
	return true;
}

bool team_exchange_advance(struct team_op *op)
{
	uint32_t kind = op->args.kind;

	do {
		if (!(kind == WEFT_ALLTOALL ? alltoall_piece(op) :
		      kind == WEFT_SCATTER  ? scatter_piece(op) :
					      gather_piece(op)))
			return false;
		if (!op->offset && !weft_kind_has_root(kind))
			team_note_all_arrived(op);
	} while (team_next_piece(op, 1));
	if (op->args.pairwise) {
		op->cells.step = op->first + PAIRWISE_STEPS;
		team_read_to(&op->cells, op->cells.step);
	}
	return true;
}

inline void team_exchange_start(struct team_op *op)
{
	struct team_args *args = &op->args;
	bool may_swap = args->len * (op->cells.size - 1) >= SWAP_MIN &&
			!args->out.list;

	op->advance = team_exchange_advance;
	/* Between two members, this is an all-to-all of one block for both. */
	if (may_swap && args->kind == WEFT_ALLGATHER && op->cells.size == 2) {
		args->kind = WEFT_ALLTOALL;
		args->in.stride = 0;
	}
	if (args->kind >= WEFT_SCATTER)
		team_pack_start(op);
	else
		op->piece = op->cells.slot_size;
	if (may_swap && args->kind == WEFT_ALLTOALL)
		pack_start_swapping(op);
}
