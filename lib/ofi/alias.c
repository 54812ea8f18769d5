// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The src_addr of an fi_info.
 *
 * The module chooses an endpoint's address when it opens, so fi_getinfo() can
 * give only an alias. In an address vector, an alias stands for the domain's
 * endpoint that was opened with it. Each is unique, so one that a program hands
 * to a peer in place of fi_getname()'s address is refused there.
 */
#include <sys/random.h>

#include "ofi.h"

#define ALIAS_PREFIX "weft source alias"
#define ALIAS_RANDOM_BYTES 16

int wfi_alias_create(struct weft_addr *alias)
{
	*alias = (struct weft_addr){ ALIAS_PREFIX };
	if (getrandom(alias->bytes + sizeof(ALIAS_PREFIX), ALIAS_RANDOM_BYTES,
		      0) < 0)
		return -errno;
	return 0;
}

bool wfi_is_alias(const void *addr)
{
	return !memcmp(addr, ALIAS_PREFIX, sizeof(ALIAS_PREFIX));
}

/* Returns the address of the endpoint that @addr is an alias of, or @addr. */
const struct weft_addr *wfi_alias_resolve(const struct wfi_domain *domain,
					  const struct weft_addr *addr)
{
	if (!wfi_is_alias(addr))
		return addr;
	for (unsigned int i = 0; i < domain->nr_eps; i++) {
		const struct wfi_ep *ep = domain->eps[i];

		if (ep && ep->weft && !memcmp(&ep->alias, addr, sizeof(*addr)))
			return weft_address(ep->weft);
	}
	wfi_warn(
		AV,
		"no endpoint of this domain was opened with that src_addr; use fi_getname()\n");
	return addr;
}
