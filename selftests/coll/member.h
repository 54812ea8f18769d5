/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A member of a group under test, be it a thread on the model or a process. */
#ifndef COLL_MEMBER_H
#define COLL_MEMBER_H

#include "../harness/check.h"
#include "../harness/message.h"
#include "trial.h"

#define MAX_MEMBERS 16

/**
 * struct member - one of them
 * @ep: its endpoint
 * @rank: its place
 * @all: everyone, by rank
 * @large: the count that stands for a large one
 * @offload: for its groups, or NULL
 * @meet: returns once all have called it, with no call to weft
 */
struct member {
	struct weft_ep *ep;
	uint32_t rank;
	struct weft_set all;
	size_t large;
	const char *offload;
	void (*meet)(struct member *member);
};

void member_add_all(struct member *member, const struct weft_addr *addrs,
		    uint32_t size);
struct weft_group *member_join(struct member *member,
			       const struct weft_set *set, uint32_t flags);
struct weft_group_info group_info(struct weft_group *group);
/* Start a trial, which is its own context. */
int trial_post(struct weft_group *group, struct trial *trial);
/* Do one with the blocking call, and return its status. */
int trial_wait(struct weft_group *group, struct trial *trial);
/* Run one in either way, and check it if it succeeds.  Returns its status. */
int trial_run(struct member *member, struct weft_group *group,
	      struct trial trial);

/* cases.c: every member runs these. */
void each_kind_root_and_count(struct member *member);
void each_kind_once(struct member *member);
void each_type_and_op(struct member *member);
void unequal_counts(struct member *member);
void averages_and_complex_sums(struct member *member);
void unequal_counts_that_disagree(struct member *member);
void same_bits_everywhere(struct member *member);
void ends_with_no_call(struct member *member);
void overlapping_groups(struct member *member);
void split_in_two(struct member *member);
void disagreement_is_an_error(struct member *member);
void disagreement_is_named(struct member *member);
void abort_ends_every_wait(struct member *member);
void refuses_bad_arguments(struct member *member);
/* Until the last rank dies; the others then form a group without it. */
void outlive_the_last(struct member *member);

#endif /* COLL_MEMBER_H */
