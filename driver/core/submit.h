/* SPDX-License-Identifier: GPL-2.0 */
/* The submission ring. */
#ifndef WEFT_CORE_SUBMIT_H
#define WEFT_CORE_SUBMIT_H

#include <linux/errno.h>
#include <linux/types.h>

struct weft_ctx;

int weft_submit(struct weft_ctx *ctx, bool may_wait);

static inline bool weft_submit_keeps_entry(int error)
{
	return error == -ENOMEM || error == -ENOSPC || error == -ERESTARTNOINTR;
}

#endif /* WEFT_CORE_SUBMIT_H */
