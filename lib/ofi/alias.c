// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The src_addr of an fi_info.
 *
 * The module chooses an endpoint's address when it opens, so fi_getinfo() can
 * give only an alias. In an address vector, an alias stands for the domain's
 * endpoint that was opened with it. Each is unique, so one that a program hands
 * to a peer in place of fi_getname()'s address is refused there. It also
 * carries the service under which that endpoint is to listen.
 */
#include <sys/random.h>

#include "ofi.h"

#define ALIAS_PREFIX "weftsrc"

struct alias {
	char prefix[sizeof(ALIAS_PREFIX)];
	char random[8];
	char service[48];
};

_Static_assert(sizeof(struct alias) == sizeof(struct weft_addr),
	       "an alias passes for an address");

/* @service may be NULL or, as for any port of other providers, "0". */
int wfi_alias_create(struct weft_addr *addr, const char *service)
{
	struct alias *alias = (struct alias *)addr;

	*alias = (struct alias){ .prefix = ALIAS_PREFIX };
	if (service && strcmp(service, "0") != 0 &&
	    !memccpy(alias->service, service, 0, sizeof(alias->service))) {
		wfi_info(FABRIC,
			 "a service to listen under has %zu bytes at most\n",
			 sizeof(alias->service) - 1);
		return -FI_ENODATA;
	}
	if (getrandom(alias->random, sizeof(alias->random), 0) < 0)
		return -errno;
	return 0;
}

bool wfi_is_alias(const void *addr)
{
	return !memcmp(addr, ALIAS_PREFIX, sizeof(ALIAS_PREFIX));
}

/* The service in @addr, or NULL if it has none. */
const char *wfi_alias_service(const struct weft_addr *addr)
{
	const struct alias *alias = (const struct alias *)addr;

	if (!wfi_is_alias(addr) || !alias->service[0] ||
	    alias->service[sizeof(alias->service) - 1])
		return NULL;
	return alias->service;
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
