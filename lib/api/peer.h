/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Peers that the program watches. */
#ifndef WEFT_API_PEER_H
#define WEFT_API_PEER_H

#include <weft.h>

/* Between weft_rx_enter() and weft_rx_leave(). */
void weft_peers_watch_all(struct weft_ep *ep);

#endif /* WEFT_API_PEER_H */
