/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One of NCCL's channels in a ring allreduce: a connection to the next rank and
 * one from the last, each with a FIFO of slots.  It also does the GPU's part.
 */
#ifndef NCCL_CHANNEL_H
#define NCCL_CHANNEL_H

#include "client.h"

#define SLOTS 8

/**
 * struct allreduce - one operation, as each channel does it
 * @bytes: in a message; a multiple of 8
 * @slices: messages in each step round the ring
 * @flagged: as in LL128, the last word of every 128 bytes is a flag, and the
 *	receiver goes by those and does not wait for the completion
 * @endless: it is repeated until it fails, or the rank is finished
 */
struct allreduce {
	int bytes;
	int slices;
	bool flagged;
	bool endless;
};

/**
 * struct fifo - one direction of a channel
 * @conn: the plug-in's
 * @mr: of the slots
 * @address: of the first slot, as the plug-in is told
 * @bytes: the same memory, as the GPU reaches it
 * @requests: of each slot
 * @posted: messages of this operation that have a request
 * @done: those whose request is done
 */
struct fifo {
	void *conn;
	void *mr;
	char *address;
	char *bytes;
	void *requests[SLOTS];
	int posted;
	int done;
};

/**
 * struct channel - one rank's part
 * @client: its communicator
 * @rank: of @ranks
 * @ranks: in the ring
 * @slot_size: in bytes
 * @send: to the next rank
 * @recv: from the last
 * @serial: differs between all channels and messages; flags count from it
 * @op: the operation under way
 * @values: its input and result
 * @consumed: messages that have been added to those
 */
struct channel {
	struct client *client;
	int rank;
	int ranks;
	int slot_size;
	struct fifo send;
	struct fifo recv;
	uint64_t serial;
	struct allreduce op;
	uint64_t *values;
	int consumed;
};

void channel_begin(struct channel *channel, struct allreduce op);
/* Returns the plug-in's result.  Sets *@busy if anything has happened. */
int channel_progress(struct channel *channel, bool *busy);
bool channel_is_done(const struct channel *channel);
/* Check each sum. */
void channel_end(struct channel *channel);

#endif /* NCCL_CHANNEL_H */
