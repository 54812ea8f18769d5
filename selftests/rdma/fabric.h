/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For tests that disturb the network: commands, rails, and checked traffic. */
#ifndef RDMA_FABRIC_H
#define RDMA_FABRIC_H

#include "../harness/message.h"
#include "uapi/weft.h"

#define TIMEOUT_PARAM "/sys/module/weft/parameters/timeout"
#define DEBUG_DIR "/sys/kernel/debug/weft/"
#define BREAK_FILE DEBUG_DIR "break"

/* A shell command on this node, which must succeed. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

void write_number(const char *path, unsigned long number);
/* A figure of this node's first device, from debugfs. */
long device_number(const char *name);

/* The sums over this node's data connections of one direction. */
struct data_counts {
	long conns;
	long idle;
	long frags;
	long locks;
};

/* @direction is "in" or "out". */
struct data_counts count_data_conns(const char *direction);

int nr_rails(void);
/* The rail of ethN. */
struct weft_rail_info rail(int n);
uint64_t rail_bytes(int n);
uint64_t all_rails_bytes(void);
/* Wait until each rail has a connection. */
void await_rails(void);
/* Start a peer whose @fn begins with exchange(), and await the rails. */
void start_on_all_rails(struct peer *peer, peer_fn *fn);
/* "rxe" or "siw", as rdma link add wants it. */
const char *soft_driver(void);

/* Lose every packet that this node sends on ethN, or none. */
void set_loss(int n, bool lose);
/* On @node's ethN, silently lose every IP packet of 2 kB or more, or none. */
void drop_long_packets(int node, int n, bool drop);
/* Let @node's ethN carry only @rate, as tc writes it. */
void slow_down(int node, int n, const char *rate);

/* Make node0 as it was at boot.  node1 is left to the test. */
void restore_node(void);
/* Only the network, but the cables of both nodes. */
void restore_rails(void);
/* After either: the network of node1. */
void restore_peer_rails(void);

/* Records, each with @noise random bytes and then zeroes. */
#define RECORD_SIZE 64
void fill_records(void *buf, size_t len, size_t noise);

/*
 * Traffic in rounds: messages of many sizes, all with one tag, go both ways and
 * must each arrive once, whole and in order.  The peer runs follow_rounds().
 */
void follow_rounds(struct peer *test);
void round_begin(struct peer *peer);
void round_end(struct peer *peer);
void whole_round(struct peer *peer);
void no_more_rounds(struct peer *peer);

/* On both sides: messages between several endpoints of each, all at once. */
void large_all_to_all(struct peer *peer);

/* Wait until a round has put about a tenth of its bytes on the wire. */
void await_traffic(void);

/*
 * Start a peer, and lose nothing while @fault takes rail @n and gives it back.
 */
void outlast(struct peer *peer, void (*fault)(int n, bool on));

#endif /* RDMA_FABRIC_H */
