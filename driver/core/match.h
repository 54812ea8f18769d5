/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Look-ahead matching proper.  It works on shared memory alone, so the native
 * model test compiles it too.
 */
#ifndef WEFT_CORE_MATCH_H
#define WEFT_CORE_MATCH_H

#include "../../uapi/weft_ring.h"

/**
 * struct weft_matcher - the kernel's private view of one match table
 * @match_table: the shared memory
 * @epoch: counts the times that the library was seen to have emptied the log
 * @log_len: entries written in this epoch
 * @stopped: a bit for each space in which a multi-receive buffer was reached
 */
struct weft_matcher {
	struct weft_match_table *match_table;
	u64 epoch;
	u32 log_len;
	u32 stopped;
};

/**
 * struct weft_scan_cursor - how far look-ahead has read one ring; starts zeroed
 * @epoch: the matcher's when @pos was set; in a later one @pos is out of date
 * @pos: the next record
 */
struct weft_scan_cursor {
	u64 epoch;
	u32 pos;
};

/**
 * struct weft_ring_scan - a ring to look ahead in
 * @records: the ring
 * @size: its size
 * @ring: its name in the log
 * @tail: the library's position in it
 * @cursor: the kernel's position in it
 * @source: the sender's id for a channel, or 0 if there is no such channel
 * @is_duplicate: optional; has the library had that numbered record already?
 * @arg: for @source and @is_duplicate
 */
struct weft_ring_scan {
	const u8 *records;
	u32 size;
	u32 ring;
	const u32 *tail;
	struct weft_scan_cursor *cursor;
	u64 (*source)(void *arg, u32 channel);
	bool (*is_duplicate)(void *arg, u32 channel, u32 number);
	void *arg;
};

/**
 * struct weft_rndv_desc - a transfer for the caller to check and start
 * @channel: that the RTS came on
 * @handle: the sender's, from the RTS
 * @id: of the receive's transfer
 * @len: bytes to move
 * @buffer: where they go
 * @wants_stream: move nothing, and have the sender stream the message
 */
struct weft_rndv_desc {
	u32 channel;
	u32 handle;
	u32 id;
	u64 len;
	struct weft_buffer buffer;
	bool wants_stream;
};

enum weft_match_result {
	WEFT_MATCH_END,
	WEFT_MATCH_MORE, /* call again */
	WEFT_MATCH_START, /* start the transfer, and call again */
};

/*
 * Log a bounded number of records under the match lock.  Calls for one
 * matcher must not overlap, nor be preempted: the library spins meanwhile.
 */
enum weft_match_result weft_match_ahead(struct weft_matcher *matcher,
					const struct weft_ring_scan *scan,
					struct weft_rndv_desc *desc);

#endif /* WEFT_CORE_MATCH_H */
