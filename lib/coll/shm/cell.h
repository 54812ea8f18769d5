/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How a team, which is a group's members on one node, passes data through its
 * shared segment.  A member's index in the team is its place.
 *
 * Collectives are made of steps, which all members number alike.  In a step a
 * member may publish data once: it claims a buffer of its own, fills it, and
 * writes the step's number into a cell.  Others await that cell and read the
 * buffer.  Each member says how far it has read, which frees the buffers.
 *
 * A store to a line that another core has cached is slow.  So for large data a
 * member lends a slot out, and whoever has just read a part writes it next.
 *
 * No offset or length is ever taken from the segment.  So a member that
 * scribbles can spoil a result or fail the group, and do nothing worse.
 */
#ifndef WEFT_COLL_SHM_CELL_H
#define WEFT_COLL_SHM_CELL_H

#include "../../core/util.h"

#define TEAM_LINE 64
/* CPUs fetch lines in pairs, so what different members write lies so far. */
#define TEAM_APART 128
#define TEAM_CELLS 16
/* Data lies in the cell, in the short buffer that goes with it, or a slot. */
#define TEAM_INLINE_MAX 48
#define TEAM_SHORT_MAX 1024
#define TEAM_SLOTS 4

/* Who reads a publication, if it is not one member. */
#define TEAM_ALL UINT32_MAX
#define TEAM_CHILDREN (UINT32_MAX - 1)

struct team_cell {
	uint64_t step;
	uint64_t signature;
	char data[TEAM_INLINE_MAX];
};

/**
 * struct team_flags - a member's flags in the segment
 * @read_to: it has read all that it needs of the steps before this one
 * @wanted: some member sleeps until this one moves.  Others write only this
 * @stuck_at: the first step of a collective in which it has waited long
 * @stuck_signature: that collective's
 * @cells: by step, modulo their number
 */
struct team_flags {
	uint64_t read_to;
	uint32_t __aligned(TEAM_APART) wanted;
	uint64_t stuck_at;
	uint64_t stuck_signature;
	struct team_cell cells[TEAM_CELLS] __aligned(TEAM_APART);
};

/* A buffer is free once @readers have read up to the step @until. */
struct team_use {
	uint64_t until;
	uint32_t readers;
};

/**
 * struct team_stall - what a member waits for
 * @word: in the segment; it is worth trying again once that has changed
 * @seen: its value
 * @place: the member that writes it
 * @step: the step that is awaited, if @word is a cell's
 * @disagrees: that member is in another collective, so no wait will help
 */
struct team_stall {
	const uint64_t *word;
	uint64_t seen;
	uint32_t place;
	uint64_t step;
	bool disagrees;
};

/**
 * struct team_cells - a member's view of one sequence of steps
 * @size: members
 * @me: this one's place
 * @flags: by place
 * @own: this member's flags
 * @step: the next step, or the first of the piece that is under way
 * @read_to: what this member last wrote to that of @own
 * @sleeps_for: by place, one more than the place that a sleeper waits for
 * @shorts: all members' short buffers
 * @slots: all members' slots
 * @slot_size: bytes in each
 * @children: the places that TEAM_CHILDREN stands for
 * @nr_children: how many
 * @stall: why a claim or an await last failed
 * @known: how far some readers were last seen to have read
 * @cell_uses: the last use of each of this member's cells
 * @slot_uses: and of each of its slots
 * @took_slot: this member has claimed a slot; for the caller to clear
 * @wake: wakes the members that sleep until this one moves
 */
struct team_cells {
	uint32_t size;
	uint32_t me;
	struct team_flags *flags;
	struct team_flags *own;
	uint64_t step;
	uint64_t read_to;
	uint32_t *sleeps_for;
	char *shorts;
	char *slots;
	size_t slot_size;
	const uint32_t *children;
	uint32_t nr_children;
	struct team_stall stall;
	struct team_use known;
	struct team_use cell_uses[TEAM_CELLS];
	struct team_use slot_uses[TEAM_SLOTS];
	bool took_slot;
	void (*wake)(struct team_cells *cells);
};

size_t team_cells_bytes(uint32_t size);
void team_cells_init(struct team_cells *cells, void *memory, uint32_t size,
		     uint32_t me);
char *team_buffer(const struct team_cells *cells, uint32_t place, uint64_t step,
		  size_t len);
char *team_claim(struct team_cells *cells, uint64_t step, size_t len,
		 uint32_t readers);
void team_lend(struct team_cells *cells, uint64_t step, uint64_t nr_steps);
bool team_release_slots(struct team_cells *cells);
void team_publish(struct team_cells *cells, uint64_t step, uint64_t signature);
bool team_await(struct team_cells *cells, uint32_t place, uint64_t step,
		uint64_t signature);
void team_read_to(struct team_cells *cells, uint64_t step);
bool team_flags_are_intact(const struct team_cells *cells);

static inline struct team_cell *team_cell_of(const struct team_cells *cells,
					     uint32_t place, uint64_t step)
{
	return &cells->flags[place].cells[step % TEAM_CELLS];
}

/* The place that is @distance further on, around the team. */
static inline uint32_t team_place_after(const struct team_cells *cells,
					uint32_t place, uint32_t distance)
{
	place += distance;
	return place < cells->size ? place : place - cells->size;
}

#endif /* WEFT_COLL_SHM_CELL_H */
