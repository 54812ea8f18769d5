/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* /dev/weft without the library, for what the library would never do. */
#ifndef HARNESS_RAW_H
#define HARNESS_RAW_H

#include "peer.h"
#include "uapi/weft_ring.h"

/**
 * struct raw - a context with one endpoint
 * @fd: its file
 * @shared: its shared area
 * @addr: the endpoint's
 * @channel: from the last raw_connect()
 */
struct raw {
	int fd;
	struct weft_shared *shared;
	struct weft_address addr;
	uint32_t channel;
};

/* Every ioctl that takes a pointer. */
extern const unsigned long raw_commands[];
extern const int nr_raw_commands;

/* Where these return an int, it is 0 or a negative errno. */
int open_device(void);
int raw_ioctl(int fd, unsigned long cmd, void *arg);
int raw_map(int fd, uint64_t offset, size_t size, void *result);
struct weft_node_info node_info(void);

int raw_try_open(struct raw *raw, uint32_t endpoint_flags);
void raw_open(struct raw *raw);
void raw_close(struct raw *raw);
int raw_connect(struct raw *raw, const void *addr);
/* Open, take the place of peer_meet(), and connect. */
void raw_meet(struct raw *raw, struct peer *peer);
struct weft_ring *raw_ring(struct raw *raw, bool to_send);

/* Add an entry, with whatever bytes follow it, and ring the doorbell. */
int raw_submit(struct raw *raw, struct weft_sqe sqe);
/* The next event of @type; others before it are dropped. */
struct weft_event raw_await(struct raw *raw, enum weft_event_type type);

#endif /* HARNESS_RAW_H */
