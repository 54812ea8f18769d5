/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The library's side of look-ahead matching. */
#ifndef WEFT_LOOKAHEAD_H
#define WEFT_LOOKAHEAD_H

#include "../core/op.h"

/**
 * struct weft_lookahead - the receives that are in the match table
 * @kernel_may_match: the program is away, and the kernel may match
 * @nr_slots: in use; the last is never empty
 * @nr_listed: those that are not empty.  They are the oldest posted receives
 * @ops: by slot
 */
struct weft_lookahead {
	bool kernel_may_match;
	unsigned int nr_slots;
	unsigned int nr_listed;
	struct weft_op *ops[WEFT_NR_SLOTS];
};

void weft_lookahead_take(struct weft_rx *rx);
void weft_lookahead_give(struct weft_rx *rx);
void weft_lookahead_unlist(struct weft_rx *rx, struct weft_op *op);

#endif /* WEFT_LOOKAHEAD_H */
