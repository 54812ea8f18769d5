/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Choosing how a group on one node copies large blocks: twice through the
 * slots, or once, by the module, as messages.  Which is faster depends on the
 * machine and on where the members run, and the result is the same.  So the
 * group times both, for each kind and power of two.
 *
 * Members vote with their last times, and all take the longest.  All then have
 * the same figures, and choose alike.
 */
#ifndef WEFT_COLL_SHM_CHOICE_H
#define WEFT_COLL_SHM_CHOICE_H

#include "../args.h"

/* Below blocks of this size, a system call costs more than a copy. */
#define TEAM_CHOICE_MIN (128UL << 10)
#define TEAM_CHOICE_SIZES 6
#define TEAM_CHOICE_KINDS 5

enum team_way {
	TEAM_BY_SLOTS,
	TEAM_BY_MESSAGES,
	TEAM_NR_WAYS,
};

/**
 * struct team_choice - what is known of one kind and size; zero at first
 * @calls: such collectives so far
 * @last: by way, this member's last time in nanoseconds a KiB, or 0
 * @best: by way, the least time that the votes have given
 */
struct team_choice {
	uint32_t calls;
	uint32_t last[TEAM_NR_WAYS];
	uint32_t best[TEAM_NR_WAYS];
};

struct team_choices {
	struct team_choice each[TEAM_CHOICE_KINDS][TEAM_CHOICE_SIZES];
};

struct team_choice *team_choice_find(struct team_choices *choices,
				     const struct weft_coll_args *args);
bool team_choice_skips_vote(struct team_choice *choice);
enum team_way team_choice_make(struct team_choice *choice,
			       const uint32_t *vote);

#endif /* WEFT_COLL_SHM_CHOICE_H */
