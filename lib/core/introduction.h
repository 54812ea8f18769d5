/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How a client hands its address to a service that it has found. */
#ifndef WEFT_CORE_INTRODUCTION_H
#define WEFT_CORE_INTRODUCTION_H

#include "rx.h"
#include "uapi/weft_service.h"

int weft_introduce(struct weft_ep *ep, const struct weft_addr *service,
		   weft_peer_t *peer);
int weft_introduction_take(struct weft_chan *chan,
			   const struct weft_arrival *arrival);

#endif /* WEFT_CORE_INTRODUCTION_H */
