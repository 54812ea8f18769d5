// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Joining and leaving collective groups. */
#include "collective.h"

static void mc_free(struct wfi_mc *mc)
{
	weft_set_clear(&mc->members);
	free(mc);
}

static int mc_close(struct fid *fid)
{
	struct wfi_mc *mc = wfi_of(mc, fid);
	struct wfi_ep *ep = mc->ep;
	int err;

	wfi_lock(ep->domain);
	wfi_drain(ep->domain);
	err = mc->event ? -FI_EBUSY : weft_group_leave(mc->group);
	if (!err) {
		LIST_REMOVE(mc, link);
		ep->users--;
		mc_free(mc);
	}
	wfi_unlock(ep->domain);
	return err;
}

static struct fi_ops mc_fid_ops = WFI_FID_OPS(mc_close, WFI_NOSYS, WFI_NOSYS);

/* A join's completion has no label, and its group as the context. */
void wfi_join_complete(const struct weft_completion *done)
{
	struct wfi_mc *mc = done->context;

	wfi_eq_complete_join(mc->ep->eq, mc->event, done->status);
	mc->event = NULL;
}

static int join_start(struct wfi_mc *mc, const struct weft_set *members)
{
	struct weft_set peers = {};
	int err = weft_set_union(&mc->members, members) ?:
			  weft_set_union(&peers, members);

	for (uint32_t rank = 0; rank < peers.count; rank++)
		peers.peers[rank] = wfi_peer(mc->ep, peers.peers[rank]);
	if (!err) {
		err = weft_group_join(mc->ep->weft, &peers, NULL, &mc->group,
				      mc);
		if (err)
			wfi_warn(EP_CTRL, "%s\n", weft_error_detail());
	}
	weft_set_clear(&peers);
	return err;
}

static int join_locked(struct wfi_mc *mc, const struct wfi_av_set *set)
{
	struct wfi_ep *ep = mc->ep;
	int err;

	if (!ep->enabled)
		return -FI_EOPBADSTATE;
	if (!ep->eq)
		return -FI_ENOEQ;
	if (set->av != ep->av)
		return -FI_EINVAL;
	mc->event = wfi_eq_expect_join(ep->eq, ep->domain, &mc->fid.fid);
	if (!mc->event)
		return -FI_ENOMEM;
	err = join_start(mc, &set->members);
	if (err) {
		wfi_eq_cancel_join(ep->eq, mc->event);
		return err;
	}
	LIST_INSERT_HEAD(&ep->groups, mc, link);
	ep->users++;
	return 0;
}

int wfi_join(struct fid_ep *fid, const void *addr, uint64_t flags,
	     struct fid_mc **out, void *context)
{
	const struct fi_collective_addr *with = addr;
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct wfi_mc *mc;
	int err;

	if (!(flags & ep->caps & FI_COLLECTIVE))
		return -FI_ENOSYS;
	if (!with || !with->set)
		return -FI_EINVAL;
	mc = calloc(1, sizeof(*mc));
	if (!mc)
		return -FI_ENOMEM;
	wfi_fid_init(&mc->fid.fid, FI_CLASS_MC, &mc_fid_ops, context);
	mc->fid.fi_addr = (uintptr_t)mc;
	mc->ep = ep;

	wfi_lock(ep->domain);
	err = join_locked(mc, wfi_of(av_set, with->set));
	if (err)
		mc_free(mc);
	else
		*out = &mc->fid;
	wfi_unlock(ep->domain);
	return err;
}
