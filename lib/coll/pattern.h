/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The trees, rings and recursive exchanges that collectives are made of. */
#ifndef WEFT_COLL_PATTERN_H
#define WEFT_COLL_PATTERN_H

#include "plan.h"

/* A buffer's division among a team: by the nodes' positions, or else evenly. */
struct cuts {
	const uint32_t *first;
	size_t unit;
	size_t units;
};

/*
 * @own holds this member's part.  Those that return a spot give
 * where the result is, which is @own still if the team is of one.
 */
struct weft_spot tree_reduce(const struct team *team, struct weft_spot own,
			     struct weft_spot sum, size_t len);
void tree_broadcast(const struct team *team, struct weft_spot data, size_t len);
struct weft_spot double_reduce(const struct team *team, struct weft_spot own,
			       struct weft_spot sum, size_t len);
struct weft_spot halve_reduce(const struct team *team, struct weft_spot own,
			      struct weft_spot sum, const struct cuts *cuts);
void ring_reduce(const struct team *team, struct weft_spot own,
		 struct weft_spot sum, const struct cuts *cuts);
void ring_gather(const struct team *team, struct weft_spot all,
		 const struct cuts *cuts);
void double_gather(const struct team *team, struct weft_spot all,
		   const struct cuts *cuts);

#endif /* WEFT_COLL_PATTERN_H */
