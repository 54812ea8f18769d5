/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting a collective, with the queue already locked. */
#ifndef WEFT_COLL_POST_H
#define WEFT_COLL_POST_H

#include "group.h"

/* @lists is NULL for equal counts.  @flags may have WEFT_OP_INTERNAL too. */
int weft_coll_post(struct weft_group *group, const struct weft_coll *coll,
		   const struct weft_block_lists *lists, uint32_t flags);

/* Checks what weft_coll_args_init() does not. */
static inline int weft_coll_validate(const struct weft_group *group,
				     const struct weft_coll *coll)
{
	if (group->joining || group->error)
		return group->joining ? -EINPROGRESS : group->error;
	if (coll->kind != WEFT_BARRIER &&
	    (weft_is_imported(coll->in) || weft_is_imported(coll->out)))
		return -EINVAL;
	return 0;
}

#endif /* WEFT_COLL_POST_H */
