/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the submission ring with no doorbell. */
#ifndef WEFT_CORE_POLLER_H
#define WEFT_CORE_POLLER_H

#include "worker.h"

/**
 * struct weft_poller - reads a context's submission ring with no doorbell
 * @work: one look at the ring; holds the context while it is queued
 * @idle_at: when it goes to sleep, in jiffies
 * @error: for the next doorbell to return; under the context's lock
 * @enabled: the context asked for it
 */
struct weft_poller {
	struct weft_work work;
	unsigned long idle_at;
	int error;
	bool enabled;
};

void weft_poller_init(struct weft_ctx *ctx, bool enabled);
void weft_poller_wake(struct weft_ctx *ctx);
void weft_poller_drain(struct weft_ctx *ctx);
int weft_poller_take_error(struct weft_ctx *ctx);

#endif /* WEFT_CORE_POLLER_H */
