/* SPDX-License-Identifier: GPL-2.0 */
/* What there is one of on a node. */
#ifndef WEFT_CORE_NODE_H
#define WEFT_CORE_NODE_H

#include <linux/workqueue.h>

/* This load of the module, as in addresses. */
extern u64 weft_node_id;

/* For clean-up that sleeps.  Drained at unload, after the links' exit(). */
extern struct workqueue_struct *weft_wq;

#endif /* WEFT_CORE_NODE_H */
