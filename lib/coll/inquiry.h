/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Asking other members after messages that are long overdue. */
#ifndef WEFT_COLL_INQUIRY_H
#define WEFT_COLL_INQUIRY_H

#include "group.h"

void weft_inquiries_send(struct weft_groups *groups);
bool weft_inquiry_screen(struct weft_groups *groups, struct weft_group *group,
			 weft_peer_t peer, const struct weft_envelope *env);
void weft_inquiries_answer(struct weft_groups *groups);
void weft_inquiries_drop(struct weft_groups *groups);

#endif /* WEFT_COLL_INQUIRY_H */
