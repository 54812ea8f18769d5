/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sleeping on a locked completion queue. */
#ifndef WEFT_API_POLL_H
#define WEFT_API_POLL_H

#include "../core/cq.h"

bool weft_cq_sleep(struct weft_cq *cq, int timeout_ms);

#endif /* WEFT_API_POLL_H */
