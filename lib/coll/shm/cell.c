// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Claiming, publishing and awaiting a team's cells. */
#include <sys/mman.h>

#include "cell.h"

/* The largest page of any architecture. */
#define PAGE_BYTES (64UL << 10)
#define SLOT_MIN (128UL << 10)
/* An all-to-all divides a slot among the members. */
#define SLOT_SHARE_MIN 1024UL

static size_t slot_size(uint32_t size)
{
	return max_size(SLOT_MIN, round_up(size * SLOT_SHARE_MIN, PAGE_BYTES));
}

static size_t flags_bytes(uint32_t size)
{
	return round_up(size * (sizeof(struct team_flags) + sizeof(uint32_t)),
			TEAM_SHORT_MAX);
}

static size_t slots_offset(uint32_t size)
{
	return round_up(flags_bytes(size) +
				(size_t)size * TEAM_CELLS * TEAM_SHORT_MAX,
			PAGE_BYTES);
}

size_t team_cells_bytes(uint32_t size)
{
	return slots_offset(size) + slot_size(size) * TEAM_SLOTS * size;
}

/* @memory is zeroed, and is not touched here. */
void team_cells_init(struct team_cells *cells, void *memory, uint32_t size,
		     uint32_t me)
{
	struct team_flags *flags = memory;

	*cells = (struct team_cells){
		.size = size,
		.me = me,
		.flags = flags,
		.own = &flags[me],
		.step = 1,
		.sleeps_for = (uint32_t *)&flags[size],
		.shorts = (char *)memory + flags_bytes(size),
		.slots = (char *)memory + slots_offset(size),
		.slot_size = slot_size(size),
		.known.readers = TEAM_ALL,
	};
}

/* Where a member's publication of @len bytes lies. */
inline char *team_buffer(const struct team_cells *cells, uint32_t place,
			 uint64_t step, size_t len)
{
	if (len <= TEAM_INLINE_MAX)
		return team_cell_of(cells, place, step)->data;
	if (len <= TEAM_SHORT_MAX)
		return cells->shorts +
		       (place * TEAM_CELLS + step % TEAM_CELLS) *
			       TEAM_SHORT_MAX;
	return cells->slots +
	       (place * TEAM_SLOTS + step % TEAM_SLOTS) * cells->slot_size;
}

/* Steps are compared by how long before @step they are, since they may wrap. */
static noinline bool use_check_readers(struct team_cells *cells,
				       const struct team_use *use,
				       uint64_t step)
{
	uint32_t count = use->readers == TEAM_ALL      ? cells->size :
			 use->readers == TEAM_CHILDREN ? cells->nr_children :
							 1;
	uint64_t furthest = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t place = use->readers == TEAM_ALL ? i :
				 use->readers == TEAM_CHILDREN ?
							    cells->children[i] :
							    use->readers;
		const uint64_t *word = &cells->flags[place].read_to;
		uint64_t read_to = load_acquire(*word), behind = step - read_to;

		if ((int64_t)behind <= 0)
			continue;
		if (behind > step - use->until) {
			cells->stall = (struct team_stall){ .word = word,
							    .seen = read_to,
							    .place = place };
			return false;
		}
		furthest = behind > furthest ? behind : furthest;
	}
	cells->known = (struct team_use){ step - furthest, use->readers };
	return true;
}

static inline bool use_has_ended(struct team_cells *cells,
				 const struct team_use *use, uint64_t step)
{
	const struct team_use *known = &cells->known;

	if (step - known->until <= step - use->until &&
	    (known->readers == TEAM_ALL || known->readers == use->readers))
		return true;
	return use_check_readers(cells, use, step);
}

/* Returns NULL if the buffer is still being read.  The caller must publish. */
inline char *team_claim(struct team_cells *cells, uint64_t step, size_t len,
			uint32_t readers)
{
	struct team_use *cell = &cells->cell_uses[step % TEAM_CELLS];
	struct team_use *slot = &cells->slot_uses[step % TEAM_SLOTS];

	if (!use_has_ended(cells, cell, step))
		return NULL;
	if (len > TEAM_SHORT_MAX) {
		if (!use_has_ended(cells, slot, step))
			return NULL;
		*slot = (struct team_use){ step + 1, readers };
		cells->took_slot = true;
	}
	*cell = (struct team_use){ step + 1, readers };
	return team_buffer(cells, cells->me, step, len);
}

/* The slot just claimed for @step is any member's to use, for @nr_steps. */
void team_lend(struct team_cells *cells, uint64_t step, uint64_t nr_steps)
{
	cells->slot_uses[step % TEAM_SLOTS] =
		(struct team_use){ step + nr_steps, TEAM_ALL };
}

/* Between collectives: free this member's slots' pages, if all is read. */
bool team_release_slots(struct team_cells *cells)
{
	for (int i = 0; i < TEAM_SLOTS; i++)
		if (!use_has_ended(cells, &cells->slot_uses[i], cells->step))
			return false;
	madvise(team_buffer(cells, cells->me, 0, cells->slot_size),
		TEAM_SLOTS * cells->slot_size, MADV_REMOVE);
	return true;
}

/* No fence is due, since a sleeper looks again soon after setting the flag. */
static inline void cells_wake_sleepers(struct team_cells *cells)
{
	compiler_barrier();
	if (unlikely(READ_ONCE(cells->own->wanted)))
		cells->wake(cells);
}

inline void team_publish(struct team_cells *cells, uint64_t step,
			 uint64_t signature)
{
	struct team_cell *cell = &cells->own->cells[step % TEAM_CELLS];

	WRITE_ONCE(cell->signature, signature);
	store_release(cell->step, step);
	cells_wake_sleepers(cells);
}

/* Says whether the member has published the step, for the same collective. */
inline bool team_await(struct team_cells *cells, uint32_t place, uint64_t step,
		       uint64_t signature)
{
	struct team_cell *cell = team_cell_of(cells, place, step);
	uint64_t seen = load_acquire(cell->step);

	if (likely(seen == step && READ_ONCE(cell->signature) == signature))
		return true;
	cells->stall = (struct team_stall){ &cell->step, seen, place, step,
					    seen == step };
	return false;
}

inline void team_read_to(struct team_cells *cells, uint64_t step)
{
	cells->read_to = step;
	store_release(cells->own->read_to, step);
	cells_wake_sleepers(cells);
}

/* Are the words that others wait for as this member left them? */
bool team_flags_are_intact(const struct team_cells *cells)
{
	for (int i = 0; i < TEAM_CELLS; i++) {
		uint64_t until = cells->cell_uses[i].until;

		if (until && READ_ONCE(cells->own->cells[i].step) != until - 1)
			return false;
	}
	return READ_ONCE(cells->own->read_to) == cells->read_to;
}
