/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look-ahead matching proper.  It works on shared memory alone, so the native
 * model test compiles it too.
 */
#ifndef WEFT_CLAIM_H
#define WEFT_CLAIM_H

#include "../../uapi/weft_ring.h"

/**
 * struct weft_claimer - the kernel's private view of one board
 * @board: the shared memory
 * @epoch: counts the times that the library was seen to have emptied the log
 * @nr_claims: entries written in this epoch
 * @stopped: a bit for each space in which a multi-receive buffer was reached
 */
struct weft_claimer {
	struct weft_board *board;
	u64 epoch;
	u32 nr_claims;
	u32 stopped;
};

/**
 * struct weft_cursor - how far look-ahead has read one ring; starts zeroed
 * @epoch: in which @pos counts; in a later one the library has caught up
 * @pos: the next record
 */
struct weft_cursor {
	u64 epoch;
	u32 pos;
};

/**
 * struct weft_walk - a ring to look ahead in
 * @records: the ring
 * @size: its size
 * @ring: its name in the log
 * @tail: the library's position in it
 * @cursor: the kernel's
 * @source: the sender's id for a channel, or 0 if there is no such channel
 * @is_stale: optional; is a numbered record of that channel no news?
 * @arg: for both
 */
struct weft_walk {
	const u8 *records;
	u32 size;
	u32 ring;
	const u32 *tail;
	struct weft_cursor *cursor;
	u64 (*source)(void *arg, u32 channel);
	bool (*is_stale)(void *arg, u32 channel, u32 number);
	void *arg;
};

/**
 * struct weft_start - a transfer that the caller must start, still unchecked
 * @channel: that the offer came on
 * @handle: the offer's
 * @id: the receive's
 * @len: bytes to move
 * @buffer: the receive's
 */
struct weft_start {
	u32 channel;
	u32 handle;
	u32 id;
	u64 len;
	struct weft_buffer buffer;
};

enum weft_claim_result {
	WEFT_CLAIM_END,
	WEFT_CLAIM_MORE, /* call again */
	WEFT_CLAIM_START, /* start the transfer, and call again */
};

/*
 * Take the token, log a bounded number of records, and drop it.  Calls for one
 * claimer must not overlap, nor be preempted: the library spins meanwhile.
 */
enum weft_claim_result weft_claim(struct weft_claimer *claimer,
				  const struct weft_walk *walk,
				  struct weft_start *start);

#endif /* WEFT_CLAIM_H */
