/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the submission ring with no doorbell. */
#ifndef WEFT_CORE_SQPOLL_H
#define WEFT_CORE_SQPOLL_H

#include "worker.h"

/**
 * struct weft_sqpoll - reads a context's submission ring with no doorbell
 * @work: one look at the ring; holds the context while it is queued
 * @idle_at: when it goes to sleep, in jiffies
 * @error: for the next doorbell to return; under the context's lock
 * @enabled: the context asked for it
 */
struct weft_sqpoll {
	struct weft_work work;
	unsigned long idle_at;
	int error;
	bool enabled;
};

void weft_sqpoll_init(struct weft_ctx *ctx, bool enabled);
void weft_sqpoll_wake(struct weft_ctx *ctx);
void weft_sqpoll_drain(struct weft_ctx *ctx);
int weft_sqpoll_take_error(struct weft_ctx *ctx);

#endif /* WEFT_CORE_SQPOLL_H */
