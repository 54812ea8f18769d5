/* SPDX-License-Identifier: GPL-2.0 */
/* The names of endpoints. */
#ifndef WEFT_CORE_SERVICE_H
#define WEFT_CORE_SERVICE_H

#include "../../uapi/weft_service.h"
#include "endpoint.h"

int weft_service_listen(struct weft_ctx *ctx, const struct weft_listen *arg);
/* With weft_contexts_lock. */
void weft_service_withdraw(struct weft_endpoint *ep);
/* Does not sleep. */
int weft_service_find(const char *name, kuid_t owner, kuid_t asker,
		      struct weft_address *addr);

#endif /* WEFT_CORE_SERVICE_H */
