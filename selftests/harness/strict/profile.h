/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_PROFILE_H
#define STRICT_PROFILE_H

#include <linux/types.h>

/**
 * struct strict_profile - the limits and habits of a family of NICs
 * @name: as tools/vm/run --nic has it
 * @gbps: the port's speed
 * @send_sge: scatter entries in a send
 * @recv_sge: and in a receive
 * @inline_max: the most inline data; with 0, a wish for some is ignored
 * @qp_wr: requests in a queue pair's queue
 * @srq_wr: requests in a shared receive queue, or 0 if there are none
 * @cqe: entries in a completion queue
 * @mr: memory regions
 * @mr_pages: pages in a fast registration
 * @srq_below_max: a shared receive queue must be smaller than @srq_wr
 * @keeps_completions: those of a destroyed queue pair can still be polled
 * @user_only: it has no verbs for the kernel's clients
 */
struct strict_profile {
	const char *name;
	u32 gbps;
	u32 send_sge;
	u32 recv_sge;
	u32 inline_max;
	u32 qp_wr;
	u32 srq_wr;
	u32 cqe;
	u32 mr;
	u32 mr_pages;
	bool srq_below_max;
	bool keeps_completions;
	bool user_only;
};

int strict_profile_get(struct strict_profile *profile);

#endif /* STRICT_PROFILE_H */
