/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Host names.  The native tests link a model in place of host.c. */
#ifndef WEFT_DEV_HOST_H
#define WEFT_DEV_HOST_H

#include "uapi/weft_service.h"

/*
 * Put @host's addresses in @lookup, or none if it is this node.  May block.
 * After ENXIO, @reason is a constant string.
 */
int weft_host_find(const char *host, struct weft_lookup *lookup,
		   const char **reason);

#endif /* WEFT_DEV_HOST_H */
