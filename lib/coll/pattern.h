/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trees, rings and recursive exchanges that collectives are made of. */
#ifndef WEFT_COLL_PATTERN_H
#define WEFT_COLL_PATTERN_H

#include "plan.h"

/*
 * A buffer's division among a subgroup.  If @packed is set, the buffer holds
 * that plan's blocks, and part i is those of node i.  Otherwise @units of @unit
 * bytes are divided evenly.
 */
struct partition {
	const struct plan *packed;
	size_t unit;
	size_t units;
};

static inline uint32_t power_of_two_in(uint32_t size)
{
	return 1U << (31 - __builtin_clz(size));
}

/*
 * In the reductions, @own holds this member's input and @sum has room for the
 * result.  The return value says where the result is: still at @own, if this
 * member had nothing to combine.
 */
struct weft_buf_ref tree_reduce(const struct subgroup *sub,
				struct weft_buf_ref own,
				struct weft_buf_ref sum, size_t len);
void tree_broadcast(const struct subgroup *sub, struct weft_buf_ref data,
		    size_t len);
struct weft_buf_ref node_reduce(const struct subgroup *local,
				struct weft_buf_ref own,
				struct weft_buf_ref sum, size_t len);
void node_broadcast(const struct subgroup *local, struct weft_buf_ref data,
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
