/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Limits of the wire protocol that also size the queues.  They need no kernel
 * header, since the wire's parser is fuzzed in user space.
 */
#ifndef WEFT_RDMA_LIMITS_H
#define WEFT_RDMA_LIMITS_H

#include "../../../uapi/weft_ring.h"

#define WEFT_MAX_RAILS 16
#define WEFT_PACKET_MAX (WEFT_EAGER_MAX + 128)

/* Packets that a new connection may send, and the most that it ever may. */
#define WEFT_CREDITS_FIRST 8
#define WEFT_CREDITS_MAX 64

#endif /* WEFT_RDMA_LIMITS_H */
