/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trees, rings and recursive exchanges that collectives are made of. */
#ifndef WEFT_COLL_PATTERN_H
#define WEFT_COLL_PATTERN_H

#include "plan.h"

/* A buffer's division among a team: by the nodes' positions, or else evenly. */
struct partition {
	const uint32_t *first;
	size_t unit;
	size_t units;
};

/*
 * @own holds this member's part.  Those that return a spot give
 * where the result is, which is @own still if the team is of one.
 */
struct weft_buf_ref tree_reduce(const struct subgroup *sub,
				struct weft_buf_ref own,
				struct weft_buf_ref sum, size_t len);
void tree_broadcast(const struct subgroup *sub, struct weft_buf_ref data,
		    size_t len);
struct weft_buf_ref doubling_reduce(const struct subgroup *sub,
				    struct weft_buf_ref own,
				    struct weft_buf_ref sum, size_t len);
struct weft_buf_ref halving_reduce(const struct subgroup *sub,
				   struct weft_buf_ref own,
				   struct weft_buf_ref sum,
				   const struct partition *partition);
void ring_reduce(const struct subgroup *sub, struct weft_buf_ref own,
		 struct weft_buf_ref sum, const struct partition *partition);
void ring_gather(const struct subgroup *sub, struct weft_buf_ref all,
		 const struct partition *partition);
void doubling_gather(const struct subgroup *sub, struct weft_buf_ref all,
		     const struct partition *partition);

#endif /* WEFT_COLL_PATTERN_H */
