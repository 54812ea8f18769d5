// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Binding an endpoint to its resources, and enabling it. */
#include "ofi.h"

#define COUNTABLE (FI_SEND | FI_RECV | FI_READ | FI_WRITE)

static int bind_cq(struct wfi_ep *ep, struct wfi_cq *cq, uint64_t flags)
{
	uint64_t directions = flags & (FI_TRANSMIT | FI_RECV);

	if (!directions || (flags & ~(directions | FI_SELECTIVE_COMPLETION)))
		return -FI_EBADFLAGS;
	if (cq->domain != ep->domain)
		return -FI_EDOMAIN;
	if (flags & FI_TRANSMIT)
		directions |= FI_READ | FI_WRITE;
	for (int i = 0; i < WFI_DIRECTIONS; i++)
		if ((ep->port[i].label & directions) && ep->port[i].cq)
			return -FI_EINVAL;
	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		if (!(ep->port[i].label & directions))
			continue;
		ep->port[i].cq = cq;
		ep->port[i].selective = flags & FI_SELECTIVE_COMPLETION;
		cq->users++;
	}
	return 0;
}

static int bind_cntr(struct wfi_ep *ep, struct wfi_cntr *cntr, uint64_t flags)
{
	/* Without FI_RMA_EVENT, the remote flags count nothing. */
	if (flags & ~(COUNTABLE | FI_REMOTE_READ | FI_REMOTE_WRITE))
		return -FI_EBADFLAGS;
	if (cntr->domain != ep->domain)
		return -FI_EDOMAIN;
	for (int i = 0; i < WFI_DIRECTIONS; i++)
		if ((ep->port[i].label & flags) && ep->port[i].cntr)
			return -FI_EINVAL;
	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		if (!(ep->port[i].label & flags))
			continue;
		ep->port[i].cntr = cntr;
		cntr->users++;
	}
	return 0;
}

static int bind_av(struct wfi_ep *ep, struct wfi_av *av)
{
	int err = ep->av ? -FI_EINVAL : wfi_av_get(av, ep->domain);

	if (!err)
		ep->av = av;
	return err;
}

static int bind_eq(struct wfi_ep *ep, struct wfi_eq *eq)
{
	if (ep->eq)
		return -FI_EINVAL;
	ep->eq = eq;
	wfi_eq_hold(eq, 1);
	return 0;
}

static int bind_srx(struct wfi_ep *ep, struct wfi_ep *srx)
{
	int err;

	if (srx->domain != ep->domain)
		return -FI_EDOMAIN;
	if (ep->weft) {
		wfi_warn(
			EP_CTRL,
			"an endpoint needs rx_ctx_cnt set to FI_SHARED_CONTEXT to share one context\n");
		return -FI_EINVAL;
	}
	err = wfi_weft_open(ep, srx);
	if (err)
		return err;
	ep->srx = srx;
	ep->peers = srx->peers;
	srx->users++;
	return 0;
}

static int bind_locked(struct wfi_ep *ep, struct fid *other, uint64_t flags)
{
	if (ep->enabled)
		return -FI_EOPBADSTATE;
	switch (other->fclass) {
	case FI_CLASS_CQ:
		return bind_cq(ep, wfi_of(cq, other), flags);
	case FI_CLASS_CNTR:
		return bind_cntr(ep, wfi_of(cntr, other), flags);
	case FI_CLASS_AV:
		return bind_av(ep, wfi_of(av, other));
	case FI_CLASS_SRX_CTX:
		return bind_srx(ep, wfi_of(ep, other));
	case FI_CLASS_EQ:
		return bind_eq(ep, wfi_of(eq, other));
	default:
		return -FI_EINVAL;
	}
}

int wfi_ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	int err;

	if (!other)
		return -FI_EINVAL;
	wfi_lock(ep->domain);
	err = bind_locked(ep, other, flags);
	wfi_unlock(ep->domain);
	return err;
}

/*
 * weft does not say through which endpoint a shared context got a message, so
 * all must use the same AV, CQ and counter. The context takes those that it
 * lacks from the first endpoint.
 */
static int join_srx(struct wfi_ep *ep, struct wfi_ep *srx)
{
	struct wfi_port *ours = &ep->port[WFI_RECV];
	struct wfi_port *port = &srx->port[WFI_RECV];

	if (!srx->av)
		bind_av(srx, ep->av);
	if (!port->cq && ours->cq)
		bind_cq(srx, ours->cq,
			FI_RECV | (ours->selective ? FI_SELECTIVE_COMPLETION :
						     0));
	if (!port->cntr && ours->cntr)
		bind_cntr(srx, ours->cntr, FI_RECV);
	wfi_port_update(port);

	if (srx->av == ep->av && (!ours->cq || port->cq == ours->cq) &&
	    (!ours->cntr || port->cntr == ours->cntr))
		return 0;
	wfi_warn(
		EP_CTRL,
		"endpoints that share a receive context must share its address vector, queue and counter\n");
	return -FI_EINVAL;
}

static bool port_has_cq_or_cntr(const struct wfi_port *port)
{
	return port->cq || port->cntr;
}

static bool tx_lacks_cq_or_cntr(const struct wfi_ep *ep)
{
	return (ep->caps & (FI_SEND | FI_READ | FI_WRITE)) &&
	       !port_has_cq_or_cntr(&ep->port[WFI_SEND]) &&
	       !port_has_cq_or_cntr(&ep->port[WFI_READ]) &&
	       !port_has_cq_or_cntr(&ep->port[WFI_WRITE]);
}

int wfi_ep_enable(struct wfi_ep *ep)
{
	struct wfi_ep *rx = ep->srx ?: ep;
	int err;

	if (ep->enabled || ep->fid.fid.fclass == FI_CLASS_SRX_CTX)
		return 0;
	if (!ep->weft)
		return -FI_EOPBADSTATE;
	if (!ep->av)
		return -FI_ENOAV;
	err = ep->srx ? join_srx(ep, rx) : 0;
	if (err)
		return err;
	if (tx_lacks_cq_or_cntr(ep) ||
	    ((ep->caps & FI_RECV) && !port_has_cq_or_cntr(&rx->port[WFI_RECV])))
		return -FI_ENOCQ;
	err = ep->peers->av ? 0 : wfi_peers_attach(ep->peers, ep->av, rx->weft);
	err = err ?: wfi_service_listen(ep);
	if (err)
		return err;

	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		struct wfi_port *port = &ep->port[i];

		wfi_port_update(port);
		wfi_port_open(ep, port, port->label & ep->caps & COUNTABLE);
	}
	/* Receives for a shared context are posted to it. */
	if (ep->srx)
		wfi_port_open(ep, &ep->port[WFI_RECV], false);
	ep->enabled = true;
	return 0;
}
