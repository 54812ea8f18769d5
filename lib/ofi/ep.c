// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints and shared receive contexts: opening, options and closing. */
#include "ofi.h"

#define DEFAULT_MIN_FREE 64

static ssize_t ep_cancel(fid_t fid, void *context)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	int err;

	if (!ep->weft)
		return -FI_EOPBADSTATE;
	wfi_lock(ep->domain);
	err = weft_cancel(ep->weft, context);
	wfi_unlock(ep->domain);
	/* An operation that is past cancelling keeps its own completion. */
	return err == -ENOENT ? 0 : err;
}

static int ep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	size_t room = *len;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	*len = sizeof(size_t);
	if (room < *len)
		return -FI_ETOOSMALL;
	*(size_t *)value = wfi_of(ep, fid)->min_free;
	return 0;
}

static int ep_setopt(fid_t fid, int level, int name, const void *value,
		     size_t len)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (len != sizeof(size_t) || *(const size_t *)value > UINT32_MAX)
		return -FI_EINVAL;
	wfi_of(ep, fid)->min_free = *(const size_t *)value;
	return 0;
}

static int ep_getname(fid_t fid, void *addr, size_t *len)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	size_t room = *len;

	if (!ep->weft)
		return -FI_EOPBADSTATE;
	*len = sizeof(struct weft_addr);
	if (room)
		memcpy(addr, weft_address(ep->weft), room < *len ? room : *len);
	return room < *len ? -FI_ETOOSMALL : 0;
}

static void set_op_flags(struct wfi_ep *ep, bool receive, uint64_t flags)
{
	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		if (receive ? i != WFI_RECV : i == WFI_RECV)
			continue;
		ep->port[i].op_flags = flags;
		wfi_port_update(&ep->port[i]);
	}
}

static int control_op_flags(struct wfi_ep *ep, bool set, uint64_t *arg)
{
	uint64_t side = *arg & (FI_TRANSMIT | FI_RECV), flags = *arg & ~side;
	bool receive = side == FI_RECV;

	if (!receive && side != FI_TRANSMIT)
		return -FI_EINVAL;
	if (set && (flags & ~(receive ? WFI_RX_OP_FLAGS : WFI_TX_OP_FLAGS)))
		return -FI_EBADFLAGS;
	if (set)
		set_op_flags(ep, receive, flags);
	else
		*arg = ep->port[receive ? WFI_RECV : WFI_SEND].op_flags;
	return 0;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	int err = -FI_ENOSYS;

	wfi_lock(ep->domain);
	if (command == FI_ENABLE)
		err = wfi_ep_enable(ep);
	else if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		err = control_op_flags(ep, command == FI_SETOPSFLAG, arg);
	wfi_unlock(ep->domain);
	return err;
}

static int ep_close(struct fid *fid)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct wfi_domain *domain = ep->domain;
	int err;

	wfi_lock(domain);
	err = ep->users ? -FI_EBUSY : wfi_weft_close(ep);
	if (!err) {
		wfi_peers_detach(&ep->own_peers);
		wfi_av_put(ep->av);
		if (ep->eq)
			wfi_eq_hold(ep->eq, -1);
		if (ep->srx)
			ep->srx->users--;
		domain->users--;
		free(ep);
	}
	wfi_unlock(domain);
	return err;
}

static struct fi_ops ep_fid_ops = WFI_FID_OPS(ep_close, wfi_ep_bind,
					      ep_control);

static struct fi_ops_ep ep_ops = {
	.size = sizeof(ep_ops),
	.cancel = ep_cancel,
	.getopt = ep_getopt,
	.setopt = ep_setopt,
	.tx_ctx = WFI_NOSYS,
	.rx_ctx = WFI_NOSYS,
	.rx_size_left = WFI_NOSYS,
	.tx_size_left = WFI_NOSYS,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(cm_ops),
	.setname = WFI_NOSYS,
	.getname = ep_getname,
	.getpeer = WFI_NOSYS,
	.connect = WFI_NOSYS,
	.listen = WFI_NOSYS,
	.accept = WFI_NOSYS,
	.reject = WFI_NOSYS,
	.shutdown = WFI_NOSYS,
	.join = wfi_join,
};

static int ep_register(struct wfi_ep *ep, const struct fi_info *info)
{
	bool shares = info->ep_attr &&
		      info->ep_attr->rx_ctx_cnt == FI_SHARED_CONTEXT;
	int err = wfi_ports_add(ep);

	if (err)
		return err;
	err = shares ? 0 : wfi_weft_open(ep, NULL);
	if (err) {
		wfi_ports_remove(ep);
		return err;
	}
	set_op_flags(ep, false, info->tx_attr ? info->tx_attr->op_flags : 0);
	set_op_flags(ep, true, info->rx_attr ? info->rx_attr->op_flags : 0);
	/* A shared context takes receives before any endpoint uses it. */
	if (ep->fid.fid.fclass == FI_CLASS_SRX_CTX)
		wfi_port_open(ep, &ep->port[WFI_RECV], true);
	ep->domain->users++;
	return 0;
}

static int ep_create(struct wfi_domain *domain, const struct fi_info *info,
		     size_t class, struct fid_ep **out, void *context)
{
	struct wfi_ep *ep;
	int err;

	if (!info || !wfi_check_hints(info) ||
	    ((info->caps & FI_COLLECTIVE) && !domain->threaded))
		return -FI_EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	wfi_fid_init(&ep->fid.fid, class, &ep_fid_ops, context);
	ep->fid.ops = &ep_ops;
	ep->fid.cm = &cm_ops;
	ep->fid.msg = &wfi_msg_ops;
	ep->fid.tagged = &wfi_tagged_ops;
	ep->fid.rma = &wfi_rma_ops;
	ep->fid.atomic = &wfi_atomic_ops;
	ep->fid.collective = &wfi_collective_ops;
	ep->domain = domain;
	ep->peers = &ep->own_peers;
	ep->caps = wfi_caps(info->caps);
	ep->any_source = info->caps & FI_DIRECTED_RECV ? 0 : FI_ADDR_UNSPEC;
	ep->min_free = DEFAULT_MIN_FREE;
	if (info->src_addr)
		memcpy(&ep->alias, info->src_addr, sizeof(ep->alias));

	wfi_lock(domain);
	err = ep_register(ep, info);
	wfi_unlock(domain);
	if (err)
		free(ep);
	else
		*out = &ep->fid;
	return err;
}

int wfi_ep_open(struct fid_domain *domain, struct fi_info *info,
		struct fid_ep **ep, void *context)
{
	return ep_create(wfi_of(domain, domain), info, FI_CLASS_EP, ep,
			 context);
}

int wfi_srx_open(struct fid_domain *domain, struct fi_rx_attr *attr,
		 struct fid_ep **srx, void *context)
{
	struct fi_info info = { .caps = attr ? attr->caps : 0,
				.rx_attr = attr };

	return ep_create(wfi_of(domain, domain), &info, FI_CLASS_SRX_CTX, srx,
			 context);
}
