/* SPDX-License-Identifier: GPL-2.0 */
/* Asking another node for a named endpoint's address, and answering. */
#ifndef WEFT_RDMA_LOOKUP_H
#define WEFT_RDMA_LOOKUP_H

#include "../../../uapi/weft_service.h"
#include "session.h"

int weft_lookup_host(struct weft_lookup *arg, kuid_t owner);
/* Takes LOOKUP or FOUND.  With the rx_lock; -EBADMSG ends the session. */
int weft_lookup_on_frame(struct weft_session *s,
			 const struct weft_frame *frame);

#endif /* WEFT_RDMA_LOOKUP_H */
