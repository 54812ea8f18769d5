/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For tests that disturb the network: commands, rails, and checked traffic. */
#ifndef RDMA_FABRIC_H
#define RDMA_FABRIC_H

#include "../support/message.h"
#include "uapi/weft.h"

#define TIMEOUT_PARAM "/sys/module/weft/parameters/timeout"
#define BREAK_FILE "/sys/kernel/debug/weft/break"

/* A shell command on this node, which must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

int nr_rails(void);
/* The rail of ethN. */
struct weft_rail_info rail(int n);
uint64_t rail_bytes(int n);
/* "rxe" or "siw", as rdma link add wants it. */
const char *soft_driver(void);

/* Lose every packet that this node sends on ethN, or none. */
void set_loss(int n, bool lose);

/* Make node0 as it was at boot.  node1 is left to the test. */
void restore_node(void);

/*
 * Traffic in rounds: messages of many sizes, all with one tag, go both ways and
 * must each arrive once, whole and in order.  The peer runs follow_rounds().
 */
void follow_rounds(struct peer *test);
void round_begin(struct peer *peer);
void round_end(struct peer *peer);
void whole_round(struct peer *peer);
void no_more_rounds(struct peer *peer);

/* Wait until a round has put about a tenth of its bytes on the wire. */
void await_traffic(void);

#endif /* RDMA_FABRIC_H */
