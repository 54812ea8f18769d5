// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Nodes and services, which are the hosts and names of <weft/service.h>. */
#include <weft/service.h>

#include "ofi.h"

/* libfabric asks every provider in turn, so a silent node delays them all. */
#define TIMEOUT_MS 10000

int wfi_service_resolve(const char *node, const char *service,
			struct weft_addr *addr)
{
	struct weft_service wanted = { .host = node,
				       .name = service,
				       .timeout_ms = TIMEOUT_MS };
	int err = weft_service_address(&wanted, addr);

	if (err)
		wfi_info(FABRIC, "%s\n", weft_error_detail());
	return err;
}

/* Listen, if the endpoint's fi_info came from FI_SOURCE and a service. */
int wfi_service_listen(struct wfi_ep *ep)
{
	const char *name = wfi_alias_service(&ep->alias);
	int err = name ? weft_listen(ep->weft, name) : 0;

	if (err)
		wfi_warn(EP_CTRL, "service %s: %s\n", name, weft_strerror(err));
	return err;
}
