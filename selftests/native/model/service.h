/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Names of endpoints. */
#ifndef WEFT_MODEL_SERVICE_H
#define WEFT_MODEL_SERVICE_H

#include "uapi/weft_service.h"

struct ctx;

int service_listen(struct ctx *ctx, const struct weft_listen *arg);
int service_lookup(struct ctx *ctx, struct weft_lookup *arg);

#endif /* WEFT_MODEL_SERVICE_H */
