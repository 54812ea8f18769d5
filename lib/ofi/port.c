// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ports: their numbers, and how their settings turn into weft's flags. */
#include "ofi.h"

static const struct wfi_peers no_peers;

int wfi_ports_add(struct wfi_ep *ep)
{
	struct wfi_domain *domain = ep->domain;
	struct wfi_ep **eps = domain->eps;
	unsigned int number = 0;

	while (number < domain->nr_eps && eps[number])
		number++;
	if (number == WFI_EPS_MAX)
		return -FI_ENOSPC;
	if (number == domain->nr_eps) {
		eps = reallocarray(eps, number + 1, sizeof(void *));
		if (!eps)
			return -FI_ENOMEM;
		domain->eps = eps;
		domain->nr_eps++;
	}
	eps[number] = ep;
	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		ep->port[i].label = number << WFI_LABEL_EP_SHIFT | FI_READ << i;
		ep->port[i].peers = ep->peers;
		ep->port[i].fast = &no_peers;
	}
	return 0;
}

static struct wfi_ep **ep_slot_of(const struct wfi_domain *domain,
				  uint32_t label)
{
	return &domain->eps[(label >> WFI_LABEL_EP_SHIFT) % WFI_EPS_MAX];
}

void wfi_ports_remove(struct wfi_ep *ep)
{
	*ep_slot_of(ep->domain, ep->port[0].label) = NULL;
	for (int i = 0; i < WFI_DIRECTIONS; i++) {
		if (ep->port[i].cq)
			ep->port[i].cq->users--;
		if (ep->port[i].cntr)
			ep->port[i].cntr->users--;
	}
}

/* The port that posted an operation, or NULL if its endpoint has closed. */
struct wfi_port *wfi_port_of(const struct wfi_domain *domain, uint32_t label)
{
	struct wfi_ep *ep = *ep_slot_of(domain, label);

	return ep ? &ep->port[__builtin_ctz(label / FI_READ)] : NULL;
}

static void suppress_completion(const struct wfi_port *port,
				struct wfi_op_args *args)
{
	args->label = (args->label & ~WFI_LABEL_CQ) | WFI_LABEL_NO_COMPLETION;
	if (!port->cntr)
		args->flags |= WEFT_SILENT;
	/*
	 * Nothing will make the program wait for this message, so it must not
	 * be left where only a later call would move it.
	 */
	if (args->flags & WEFT_INJECT)
		args->flags |= WEFT_NOWAIT;
}

static struct wfi_op_args port_base_args(const struct wfi_port *port,
					 enum wfi_kind kind)
{
	static const struct wfi_op_args kinds[WFI_KINDS] = {
		[WFI_MSG] = { WEFT_UNTAGGED, FI_MSG },
		[WFI_TAGGED] = { 0, FI_TAGGED },
		[WFI_RMA] = { 0, FI_RMA },
		[WFI_ATOMIC] = { 0, FI_ATOMIC },
		[WFI_COLLECTIVE] = { 0, FI_COLLECTIVE },
	};

	return (struct wfi_op_args){ kinds[kind].flags,
				     kinds[kind].label | port->label };
}

static uint32_t send_flags(uint64_t flags)
{
	uint32_t more = flags & FI_MORE ? WEFT_MORE : 0;

	if (flags & (FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE))
		return more | WEFT_DELIVERY;
	/* The other levels do not wait for the receive. */
	return more | WEFT_BUFFERED |
	       (flags & FI_TRANSMIT_COMPLETE ? WEFT_TRANSMIT : 0);
}

struct wfi_op_args wfi_port_args(const struct wfi_port *port,
				 enum wfi_kind kind, uint64_t flags)
{
	struct wfi_op_args args = port_base_args(port, kind);

	if (flags & FI_INJECT)
		args.flags |= WEFT_INJECT;
	if (flags & FI_REMOTE_CQ_DATA)
		args.flags |= WEFT_DATA;
	if (port->label & FI_SEND)
		args.flags |= send_flags(flags);
	if (flags & FI_MULTI_RECV && kind == WFI_MSG) {
		args.flags |= WEFT_MULTI;
		args.label &= ~WFI_LABEL_CQ;
	}
	if (port->selective && !(flags & FI_COMPLETION))
		suppress_completion(port, &args);
	return args;
}

/* Call after any change to a port's settings. */
void wfi_port_update(struct wfi_port *port)
{
	port->label &= ~WFI_LABEL_CQ;
	if (port->cq && !port->cntr)
		port->label |= port->cq->label_id;
	for (int kind = 0; kind < WFI_KINDS; kind++) {
		port->plain[kind] = wfi_port_args(port, kind, port->op_flags);
		port->inject[kind] = port_base_args(port, kind);
		port->inject[kind].flags |= WEFT_INJECT;
		suppress_completion(port, &port->inject[kind]);
	}
}

void wfi_port_open(struct wfi_ep *ep, struct wfi_port *port, bool open)
{
	port->open = open;
	port->fast = open && !ep->domain->threaded ? ep->peers : &no_peers;
}

/* The error for an operation on a port that is not open. */
ssize_t wfi_port_closed_error(const struct wfi_ep *ep)
{
	if (ep->enabled || ep->fid.fid.fclass == FI_CLASS_SRX_CTX)
		return -FI_EOPNOTSUPP;
	return -FI_EOPBADSTATE;
}
