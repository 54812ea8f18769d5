/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One collective with made-up data, and the serial reference that checks it. */
#ifndef COLL_TRIAL_H
#define COLL_TRIAL_H

#include <stdbool.h>
#include <weft/coll.h>

/**
 * struct trial - one member's part
 * @coll: its kind, type, op, root and count are the caller's to set
 * @in_place: the caller sets it
 * @uneven: the caller sets it, for unequal counts of up to that in @coll
 * @seed: the caller sets it, the same for all members
 * @rank: the member's
 * @size: the group's
 * @buffers: input and output, exactly as long as they must be
 * @blocks: if @uneven, those of a buffer that has one for each rank
 */
struct trial {
	struct weft_coll coll;
	bool in_place;
	bool uneven;
	uint32_t seed;
	uint32_t rank;
	uint32_t size;
	char *buffers[2];
	struct weft_block *blocks[2];
};

/* Fills in the buffers of @coll. */
void trial_prepare(struct trial *trial, uint32_t rank, uint32_t size);
/* Fails the process at a wrong element, and frees the buffers. */
void trial_check(struct trial *trial);
void trial_free(struct trial *trial);

#endif /* COLL_TRIAL_H */
