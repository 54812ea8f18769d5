/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* FI_COLLECTIVE: sets, groups and their operations. */
#ifndef WEFT_OFI_COLLECTIVE_H
#define WEFT_OFI_COLLECTIVE_H

#include "ofi.h"

struct wfi_av_set {
	struct fid_av_set fid;
	struct wfi_domain *domain;
	struct wfi_av *av;
	struct weft_set members;
};

/**
 * struct wfi_mc - a group; its collective address is a pointer to this
 * @fid: libfabric's part
 * @ep: this member's endpoint, which cannot close before it
 * @group: the weft group behind it
 * @members: their addresses, by rank
 * @event: the join's FI_JOIN_COMPLETE; NULL once it is in @ep's event queue
 * @link: in @ep's list
 */
struct wfi_mc {
	struct fid_mc fid;
	struct wfi_ep *ep;
	struct weft_group *group;
	struct weft_set members;
	struct wfi_eq_event *event;

	LIST_ENTRY(wfi_mc) link;
};

/* Returns the rank of @addr, or the set's count if it is no member. */
uint32_t wfi_set_rank(const struct weft_set *set, fi_addr_t addr);

#endif /* WEFT_OFI_COLLECTIVE_H */
