/* SPDX-License-Identifier: GPL-2.0 */
/* From a host's IP addresses to the session with it. */
#ifndef WEFT_RDMA_LOCATE_H
#define WEFT_RDMA_LOCATE_H

#include "../../../uapi/weft_service.h"
#include "session.h"

struct weft_session *weft_locate(const struct weft_lookup *arg, long *timeout);

#endif /* WEFT_RDMA_LOCATE_H */
