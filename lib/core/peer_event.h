/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completions that say that a peer has come or gone. */
#ifndef WEFT_CORE_PEER_EVENT_H
#define WEFT_CORE_PEER_EVENT_H

#include "rx.h"

/* These two do nothing unless the program has asked for them. */
void weft_peer_event_came(struct weft_rx *rx, weft_peer_t peer);
void weft_peer_event_gone(struct weft_rx *rx, weft_peer_t peer);
void weft_peer_events_retry(struct weft_rx *rx);
void weft_peer_events_drop(struct weft_rx *rx, weft_peer_t peer);

#endif /* WEFT_CORE_PEER_EVENT_H */
