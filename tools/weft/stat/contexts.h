/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding the receive contexts of this node. */
#ifndef TOOL_STAT_CONTEXTS_H
#define TOOL_STAT_CONTEXTS_H

#include "../vector.h"
#include "uapi/weft.h"

struct contexts {
	struct weft_context_info *items;
	size_t count;
};

/* The caller's own, or as root everyone's, oldest first. */
void contexts_list(struct contexts *contexts);

#endif /* TOOL_STAT_CONTEXTS_H */
