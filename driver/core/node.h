/* SPDX-License-Identifier: GPL-2.0 */
/* The node's globals, which are set when the module loads. */
#ifndef WEFT_CORE_NODE_H
#define WEFT_CORE_NODE_H

#include <linux/workqueue.h>

/* Random for each load of the module; every address has it. */
extern u64 weft_node_id;

/* For clean-up that sleeps.  Drained at unload, after the transports exit. */
extern struct workqueue_struct *weft_wq;

/* For what an MMU notifier waits for.  Work on weft_wq may wait for one. */
extern struct workqueue_struct *weft_revoke_wq;

#endif /* WEFT_CORE_NODE_H */
