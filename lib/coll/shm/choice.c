// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Choosing how a group on one node copies large blocks. */
#include "../../core/util.h"
#include "choice.h"

/* So many calls take the ways in turn, at the start of each period. */
#define TRIALS (3 * TEAM_NR_WAYS)
#define PERIOD 512

/* Returns NULL for a collective that always goes through the slots. */
struct team_choice *team_choice_find(struct team_choices *choices,
				     const struct weft_coll_args *args)
{
	static const uint8_t rows[] = { [WEFT_GATHER] = 1,
					[WEFT_ALLGATHER] = 2,
					[WEFT_SCATTER] = 3,
					[WEFT_ALLTOALL] = 4 };
	size_t units = args->count * args->element / TEAM_CHOICE_MIN;

	if (!units || !weft_coll_args_are_common(args) ||
	    weft_kind_reduces(args->kind))
		return NULL;
	return &choices->each[rows[args->kind]][min_size(
		63 - __builtin_clzll(units), TEAM_CHOICE_SIZES - 1)];
}

static enum team_way choice_best_way(const struct team_choice *choice)
{
	return choice->best[TEAM_BY_MESSAGES] < choice->best[TEAM_BY_SLOTS];
}

/*
 * If so, the call has been counted, and goes through the slots.  Messages
 * always follow a vote, which shows any disagreement among the members.
 */
bool team_choice_skips_vote(struct team_choice *choice)
{
	if (!choice)
		return true;
	if (choice->calls % PERIOD <= TRIALS ||
	    choice_best_way(choice) != TEAM_BY_SLOTS)
		return false;
	choice->calls++;
	return true;
}

/* Count a call.  @vote has the longest of all members' @last, by way. */
enum team_way team_choice_make(struct team_choice *choice, const uint32_t *vote)
{
	uint32_t call = choice->calls++ % PERIOD;
	enum team_way tried = (call - 1) % TEAM_NR_WAYS;

	if (!call) {
		choice->best[TEAM_BY_SLOTS] = UINT32_MAX;
		choice->best[TEAM_BY_MESSAGES] = UINT32_MAX;
	} else if (call <= TRIALS && vote[tried]) {
		choice->best[tried] = min_size(choice->best[tried],
					       vote[tried]);
	}
	return call < TRIALS ? call % TEAM_NR_WAYS : choice_best_way(choice);
}
