/* SPDX-License-Identifier: GPL-2.0 */
/* Counters of contexts and of the node. */
#ifndef WEFT_CORE_COUNTERS_H
#define WEFT_CORE_COUNTERS_H

#include "../../uapi/weft.h"

struct weft_ctx;

void weft_counters_read(struct weft_ctx *ctx, struct weft_counters *out);
void weft_counters_retire(struct weft_ctx *ctx);
int weft_context_info(struct weft_context_info *info);

/* Add to a counter of a context, or of the node alone if @ctx is NULL. */
void weft_count(struct weft_ctx *ctx, enum weft_counter_id id, s64 n);

#endif /* WEFT_CORE_COUNTERS_H */
