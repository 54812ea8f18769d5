/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Batches of transfers of any kinds, between device buffers and a peer.
 * Each side checks a transfer's bytes as soon as it has the completion.  Once
 * both are open they talk only through weft, so a test may take any rail away.
 */
#ifndef MEM_BATCH_H
#define MEM_BATCH_H

#include "device.h"

/* Beside the exporter's devices: the process's own memory. */
#define HOST_MEMORY 0x80000001U

enum batch_kind {
	BATCH_MESSAGE,
	BATCH_PUT,
	BATCH_GET,
	BATCH_LIST_PUT,
	BATCH_LIST_GET,
	BATCH_KINDS,
};

/* A batch is a set of slots: each kind to the test's memory, and from it. */
#define BATCH_SLOTS (2 * BATCH_KINDS)
#define BATCH_ALL ((1U << BATCH_SLOTS) - 1)

/* Lists lie in two device buffers and host memory; the rest in the first. */
#define BATCH_DEVICES 2
#define BATCH_AREAS (BATCH_DEVICES + 1)

/**
 * struct batch_order - what the test tells its peer
 * @slots: a bit for each transfer; none ends the peer
 * @len: of each
 * @seed: of their patterns
 */
struct batch_order {
	uint32_t slots;
	uint32_t len;
	uint64_t seed;
};

/**
 * struct batch - one side
 * @peer: the other
 * @device: the exporter's kind, or HOST_MEMORY
 * @areas: its memory
 * @keys: the other side's regions
 * @order: of the batch under way
 * @pending: its slots that have not completed here
 */
struct batch {
	struct peer *peer;
	uint32_t device;
	struct device_buffer areas[BATCH_AREAS];
	uint64_t keys[BATCH_AREAS];
	struct batch_order order;
	uint32_t pending;
};

/**
 * struct batch_setup - the memory of both sides
 * @device: the test's
 * @peer_device: the peer's
 * @size: the most bytes in one batch
 * @refused: a NIC that the test's memory refuses, or empty
 */
struct batch_setup {
	uint32_t device;
	uint32_t peer_device;
	size_t size;
	const char *refused;
};

/* Start @peer on @node.  If that is another, all rails connect. */
void batch_open(struct batch *batch, struct peer *peer, int node,
		struct batch_setup setup);
void batch_close(struct batch *batch);

void batch_begin(struct batch *batch, uint32_t slots, size_t len);
/* Take a completion if one comes in time.  Returns true once all have. */
bool batch_poll(struct batch *batch, int timeout_ms);
void batch_end(struct batch *batch);
/* Have the exporter move the device buffers, if it is one that does. */
void batch_move(struct batch *batch);

#endif /* MEM_BATCH_H */
