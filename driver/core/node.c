// SPDX-License-Identifier: GPL-2.0
/* The node's globals and tracepoints. */

#define CREATE_TRACE_POINTS
#include "transport.h"
#include "node.h"
#include "trace.h"

u64 weft_node_id __ro_after_init;
struct workqueue_struct *weft_wq __ro_after_init;
struct workqueue_struct *weft_revoke_wq __ro_after_init;
const struct weft_transport *weft_transports[WEFT_NR_LINKS] __ro_after_init;
