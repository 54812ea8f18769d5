/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every member does in the tests of teams and of the blocking calls. */
#ifndef COLL_TEAM_CASES_H
#define COLL_TEAM_CASES_H

#include "member.h"

void blocking_mixes_with_posts(struct member *member);
/* The rest are for members on one node. */
void teams_send_no_message(struct member *member);
void large_blocks_try_both_ways(struct member *member);
void blocking_serves_other_traffic(struct member *member);
void a_sleeper_gets_one_notice(struct member *member);
void disagreement_ends_every_wait(struct member *member);
void scribbles_do_no_harm(struct member *member);
void do_without_a_segment(struct member *member);
void groups_hold_few_pages(struct member *member);

#endif /* COLL_TEAM_CASES_H */
