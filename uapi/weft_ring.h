/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The memory that /dev/weft maps: a context's shared area, and the rings
 * between local endpoints.
 *
 * Positions run freely and wrap at 2^32.  Each has one writer, which stores
 * it with release order after the data that it covers; the reader loads it
 * with acquire order.  A record's stamp is published in the same way, and
 * stands in for a head, so that a small message moves one cache line.
 *
 * A wake flag is set by the side that waits, and taken with an exchange by the
 * side that then rings the doorbell.  The fast path has no fence between
 * publishing and reading the flag, so each side may miss the other's store.
 * Every process that maps a ring therefore registers for membarrier(2)'s
 * MEMBARRIER_CMD_GLOBAL_EXPEDITED.  A waiter relies on its flag only once it
 * has issued that barrier and then looked at the ring again.
 */
#ifndef _UAPI_WEFT_RING_H
#define _UAPI_WEFT_RING_H

#include "weft.h"

#define WEFT_LINE 64
/* sqpoll sleeps once the submission ring has been empty this long. */
#define WEFT_POLL_IDLE_MS 100

/* The most bytes that travel inside a record. */
#define WEFT_EAGER_MAX 8192
/* The longest message that crosses to another node in parts. */
#define WEFT_PARTS_MAX (128U << 10)

#define WEFT_RING_SIZE (32U << 10)
/* A ring's bulk area has a bit for each block in a 64-bit word. */
#define WEFT_BULK_BLOCK (12U << 10)
#define WEFT_BULK_BLOCKS 64
#define WEFT_INBOX_SIZE (256U << 10)
#define WEFT_SQ_SIZE (64U << 10)
#define WEFT_NR_EVENTS 1024
#define WEFT_NR_SLOTS 512
/* The oldest receives that always have a slot; other slots may be holes. */
#define WEFT_LOOKAHEAD_RECEIVES (WEFT_NR_SLOTS / 4 * 3)
#define WEFT_MATCH_LOG_SIZE 2048

/* Bytes of records that a remote sender may have on their way to an inbox. */
#define WEFT_CHANNEL_CREDIT (64U << 10)

/*
 * Offsets for mmap().  Mapping a ring to send on makes it; until then, the
 * peer's attempt to map it fails with ENOENT.  A remote channel has no rings.
 */
#define WEFT_MAP_SHARED 0ULL
#define WEFT_MAP_SHIFT 20
#define WEFT_MAP_RING(channel, to_send) \
	((((__u64)(channel) + 1) * 2 + (to_send)) << WEFT_MAP_SHIFT)
#define WEFT_MAP_LANE(channel) WEFT_MAP_RING(channel, 0)
/* Mapping it makes it. */
#define WEFT_MAP_LANE_POOL (1ULL << WEFT_MAP_SHIFT)

enum weft_record_type {
	/* Nothing; the next record is at the start of the ring. */
	WEFT_RECORD_WRAP = 1,
	/* An eager message. */
	WEFT_RECORD_EAGER,
	/* A rendezvous, whose data stays with the sender: a struct weft_rts. */
	WEFT_RECORD_RTS,
	/* In a ring: a message in the bulk area; a struct weft_bulk_desc. */
	WEFT_RECORD_BULK,
	/* The same again, once more of that message's bytes are there. */
	WEFT_RECORD_FILLED,
	/*
	 * In an inbox: a message whose bytes follow unasked, in parts, there or
	 * on a lane.  A struct weft_rts gives its length, and a handle.
	 */
	WEFT_RECORD_ENVELOPE,
	/*
	 * Bytes of the message whose handle is its number, from the offset in
	 * its tag.  Later records of other types may pass it.
	 */
	WEFT_RECORD_PART,
};

/* A message matches only receives of its own space. */
#define WEFT_SPACE_MASK 0x03
#define WEFT_SPACE_TAGGED 0
#define WEFT_SPACE_UNTAGGED 1
#define WEFT_SPACE_PRIVATE 2
/* No receive has this one.  It is for records that are no messages. */
#define WEFT_SPACE_STREAM 3
/* The record's data field is for the receiver. */
#define WEFT_RECORD_DATA 0x04
/* An RTS for a small message, whose data may be fetched before it matches. */
#define WEFT_RECORD_DEFERRED 0x08
/* The same bit in an empty or long RTS: the sender can stream the message. */
#define WEFT_RECORD_STREAMABLE WEFT_RECORD_DEFERRED
#define WEFT_RECORD_FLAGS \
	(WEFT_SPACE_MASK | WEFT_RECORD_DATA | WEFT_RECORD_DEFERRED)

/**
 * struct weft_record - a header in a ring or inbox; the payload follows
 * @stamp: WEFT_STAMP() of its position, once the record is whole
 * @type: enum weft_record_type
 * @flags: WEFT_RECORD_FLAGS
 * @len: of the payload
 * @tag: to match
 * @data: immediate data
 * @channel: in an inbox, where the message came from
 * @number: in an inbox, 0 or as struct weft_lane says
 *
 * Records start on a line and never straddle the end.  Before it publishes
 * one, the producer spoils whatever looks like a stamp where the next starts.
 */
struct weft_record {
	__u32 stamp;
	__u8 type;
	__u8 flags;
	__u16 len;
	__u64 tag;
	__u64 data;
	__u32 channel;
	__u32 number;
};

#define WEFT_STAMP(pos) (~(__u32)(pos))
#define WEFT_LINES(bytes) (((bytes) + WEFT_LINE - 1) & ~(WEFT_LINE - 1U))
#define WEFT_RECORD_SIZE(len) \
	WEFT_LINES((__u32)sizeof(struct weft_record) + (len))

/**
 * struct weft_rts - the payload of WEFT_RECORD_RTS
 * @len: of the message
 * @handle: the sender's id for the transfer; good on this channel only
 * @reserved: unused
 */
struct weft_rts {
	__u64 len;
	__u32 handle;
	__u32 reserved;
};

/**
 * struct weft_bulk_desc - the payload of WEFT_RECORD_BULK and _FILLED
 * @block: the first of the adjacent blocks that hold the message
 * @len: of the message
 * @filled: its bytes that are there.  Until that is all of them, the ring's
 *	next record is a WEFT_RECORD_FILLED
 * @failed: 1 if no more will come
 */
struct weft_bulk_desc {
	__u32 block;
	__u32 len;
	__u32 filled;
	__u32 failed;
};

/*
 * A stream carries one message in fragments, between two libraries.  The tag of
 * each of its records has one of these above the sender's number for it.
 */
enum weft_stream_step {
	/* The next RTS, which is empty, stands for a message of data bytes. */
	WEFT_STREAM_ANNOUNCE = 1,
	/* The message's next bytes.  Data is 1 if WEFT_STREAM_END follows. */
	WEFT_STREAM_FRAGMENT,
	/*
	 * An empty RTS, to start once all fragments are in the receive's
	 * buffer.  It comes early if the sender has failed.
	 */
	WEFT_STREAM_END,
};

#define WEFT_STREAM_TAG(step, id) ((__u64)(step) << 32 | (id))
/* The longest fragment, and the most that a stream may have under way. */
#define WEFT_STREAM_FRAGMENT_MAX (256U << 10)
#define WEFT_STREAM_DEPTH 3

/**
 * struct weft_ring - messages from one local endpoint to another
 * @tail: how far the consumer has read
 * @pad0: unused
 * @released: the consumer flips a block's bit each time that it frees the block
 * @pad1: keeps those two, which change often, away from the flags
 * @wake_consumer: wake flag: ring after writing a record; set at first
 * @wake_producer: wake flag: ring after moving @tail
 * @headers_only: the consumer asks for an RTS in place of eager data
 * @pad2: unused
 * @records: the ring proper
 * @pad3: aligns @bulk to a page
 * @bulk: the bulk area, whose pages are allocated when they are first touched
 */
struct weft_ring {
	__u32 tail;
	__u32 pad0;
	__u64 released;
	__u32 pad1[28];
	__u32 wake_consumer;
	__u32 wake_producer;
	__u32 headers_only;
	__u32 pad2[29];
	__u8 records[WEFT_RING_SIZE];
	__u8 pad3[4096 - 4 * WEFT_LINE];
	__u8 bulk[WEFT_BULK_BLOCKS * WEFT_BULK_BLOCK];
};

/* The most records, and WEFT_RECORD_SIZE()s, that a lane has under way. */
#define WEFT_LANE_SLOTS 64
#define WEFT_LANE_BYTES (256U << 10)
/* The memory that all of a context's lanes send from. */
#define WEFT_LANE_POOL_SIZE (1U << 20)
/* A message up to this long takes no more of an inbox than its envelope. */
#define WEFT_LANE_SHORT 32
/* Messages have odd numbers, counted in twos.  This one is for the library. */
#define WEFT_NUMBER_LANE_SETUP 2

/* In a lane's record: acknowledge this one without waiting for traffic. */
#define WEFT_LANE_ACK_NOW 0x80

/**
 * struct weft_lane_record - a header in the pool, and on a lane
 * @msg_len: of the message; WEFT_RECORD_PARTs bring what is beyond @len
 * @type: WEFT_RECORD_EAGER, WEFT_RECORD_PART, or 0 for an acknowledgement
 * @flags: as in struct weft_record, and WEFT_LANE_ACK_NOW
 * @len: of the payload, which follows
 * @tag: as in struct weft_record
 * @data: likewise.  An acknowledgement has its sender's window there
 * @taken: records of this lane that its sender has taken from the other side
 * @number: the message's
 */
struct weft_lane_record {
	__u32 msg_len;
	__u8 type;
	__u8 flags;
	__u16 len;
	__u64 tag;
	__u64 data;
	__u32 taken;
	__u32 number;
};

/**
 * struct weft_lane - what the kernel knows of a channel's direct lane
 * @head: counts the records that the library has sent on its own queue pair
 * @tail: and those of them that the peer's library has taken
 * @expected: the number of the next message from the peer.  The match lock
 *	guards it.  Look-ahead matches no record that is older
 * @watched: the kernel looks at @head and @expected now and then.  Once both
 *	stand still it clears this, and the lane is idle.  Put a full barrier
 *	between storing @head and reading this, and if 0 submit WEFT_OP_LANE
 * @broken: the kernel asks the library to close the lane
 * @pad: unused
 * @slots: where in the pool the records from @tail to @head are
 *
 * Once it has had a lane, a library numbers all its messages on the channel,
 * and its peer takes each number once, in order.  The kernel sends the
 * envelopes of the lane's untaken messages before any other record, and when
 * they have waited for seconds.  So the inbox never has a gap for look-ahead to
 * stop at.  It repeats their bytes when the lane closes or breaks, and when the
 * endpoint ends.  So the lane may lose records.
 */
struct weft_lane {
	__u32 head;
	__u32 tail;
	__u32 expected;
	__u32 watched;
	__u32 broken;
	__u32 pad[11];
	__u32 slots[WEFT_LANE_SLOTS];
};

enum weft_atomic {
	WEFT_ATOMIC_ADD,
	WEFT_ATOMIC_SWAP,
	WEFT_ATOMIC_COMPARE_SWAP,
	WEFT_ATOMIC_AND,
	WEFT_ATOMIC_OR,
	WEFT_ATOMIC_XOR,
	WEFT_ATOMIC_LOAD,
	WEFT_NR_ATOMICS,
};

/* Or-ed into an enum weft_atomic: the target keeps the old value to itself. */
#define WEFT_ATOMIC_NO_FETCH 0x80

/**
 * struct weft_extent - contiguous bytes on one side of a list
 * @key: of the target's region; 0 on the initiator's side
 * @addr: the offset in that region, or the initiator's address
 * @len: not 0
 */
struct weft_extent {
	__u64 key;
	__u64 addr;
	__u64 len;
};

/**
 * struct weft_rma_desc - an RMA operation on a peer's region
 * @key: the region's; for a list, that of its first extent
 * @offset: from its start; 0 for a list
 * @len: bytes; 4 or 8 for an atomic
 * @data: an atomic's operand, or the immediate data for @notify
 * @compare: for WEFT_ATOMIC_COMPARE_SWAP
 * @op: enum weft_rma_op
 * @atomic: enum weft_atomic, or 0 for a put or get
 * @notify: 1 if a put or get is to end in WEFT_EVENT_WRITTEN at the target
 * @extents: on the target's side of a list, or else 0
 */
struct weft_rma_desc {
	__u64 key;
	__u64 offset;
	__u64 len;
	__u64 data;
	__u64 compare;
	__u8 op;
	__u8 atomic;
	__u16 notify;
	__u32 extents;
};

enum weft_sqe_op {
	/* Nothing; the next entry is at the start of the ring. */
	WEFT_OP_WRAP = 1,
	/*
	 * Send the @len bytes that follow the entry to a remote peer.  @arg is
	 * 0 for an eager message, WEFT_RECORD_ENVELOPE or WEFT_RECORD_PART.
	 */
	WEFT_OP_SEND,
	/*
	 * Send an RTS for @buffer as transfer @id.  On a local channel the
	 * library has written it at position @arg, and the kernel stamps it.
	 * On a remote one, @arg is 0 or WEFT_RTS_COMPRESS, and a struct
	 * weft_rts_order may follow the entry.
	 */
	WEFT_OP_RTS,
	/*
	 * As transfer @id, fill @buffer from the RTS whose handle is @arg.
	 * With WEFT_RECORD_STREAMABLE in @flags, move nothing and end both
	 * transfers with EINPROGRESS, which asks the sender for a stream.
	 */
	WEFT_OP_RNDV_START,
	/* Give a local peer WEFT_EVENT_READY. */
	WEFT_OP_WAKE,
	/* Set how a peer may fill the inbox: @arg is an enum weft_throttle. */
	WEFT_OP_THROTTLE,
	/* End the channel.  Both sides get WEFT_EVENT_GONE. */
	WEFT_OP_SHUT,
	/* After WEFT_EVENT_GONE, let the channel's number be used again. */
	WEFT_OP_FREE,
	/*
	 * As transfer @id, do the struct weft_rma_desc that follows the entry,
	 * from or into @buffer, which is empty for an atomic.  For a list, the
	 * buffer's segments are struct weft_extent, and the target's follow
	 * them in the same array.
	 */
	WEFT_OP_RMA,
	/* Watch the lane, which was idle. */
	WEFT_OP_LANE,
	/*
	 * As transfer @id, send early CTSs for the plain @buffer of the posted
	 * receive whose transfer will be @arg.  Of a remote channel's messages
	 * after the first @number, that receive takes the first that has the
	 * space in @flags, and @tag but for the bits in @data.  Ends with 0
	 * once transfer @arg has taken over.  Or with ECANCELED, once the peer
	 * cannot write the buffer, and any RTS that it wrote for has arrived.
	 */
	WEFT_OP_CTS,
	/* Have transfer @id end soon, if it is a WEFT_OP_CTS. */
	WEFT_OP_RECALL,
	WEFT_NR_OPS,
};

/**
 * struct weft_rts_order - where an RTS stands among its channel's messages
 * @sequence: counts from 1 all that the library has sent there, on a lane too
 * @other_tags: at least so many just before it had another tag or space
 *
 * After an RTS without one, or a send by io_uring, the channel's sends use no
 * early CTS.
 */
struct weft_rts_order {
	__u32 sequence;
	__u32 other_tags;
};

#define WEFT_RTS_COMPRESS 1

enum weft_throttle {
	WEFT_THROTTLE_OPEN,
	WEFT_THROTTLE_HEADERS,
	WEFT_THROTTLE_HOLD,
};

/**
 * struct weft_sqe - an entry of the submission ring, padded to whole lines
 * @op: enum weft_sqe_op
 * @flags: as in a record
 * @len: bytes that follow
 * @channel: to act on
 * @id: below WEFT_MAX_TRANSFERS; comes back in WEFT_EVENT_DONE
 * @arg: depends on @op
 * @tag: as in a record
 * @data: as in a record
 * @buffer: of a transfer
 * @number: as in a record
 * @reserved: zero
 */
struct weft_sqe {
	__u8 op;
	__u8 flags;
	__u16 len;
	__u32 channel;
	__u32 id;
	__u32 arg;
	__u64 tag;
	__u64 data;
	struct weft_buffer buffer;
	__u32 number;
	__u32 reserved;
};

enum weft_event_type {
	/*
	 * Transfer @id ended with @status; its buffer is free.  An atomic
	 * gives the word's old value in @data.  A list that failed for one of
	 * its extents gives the bytes that precede the bad one there.
	 */
	WEFT_EVENT_DONE = 1,
	/* Look at the rings or the lane of channel @id. */
	WEFT_EVENT_READY,
	/*
	 * Remote channel @id may send @value more bytes of records; @status is
	 * 1 while the peer asks for an RTS in place of eager data.
	 */
	WEFT_EVENT_CREDIT,
	/* Channel @id ended with @status; its last record is in its ring. */
	WEFT_EVENT_GONE,
	/*
	 * Endpoint @peer has put @len bytes into region @key, with @data.  If
	 * @value is 1, it has got them from there instead.
	 */
	WEFT_EVENT_WRITTEN,
};

/**
 * struct weft_event - an entry of the event ring
 * @type: enum weft_event_type
 * @id: a transfer or a channel
 * @status: 0 or a negative errno, unless @type says otherwise
 * @value: bytes of credit
 * @data: an atomic's old value, or a put's immediate data
 * @peer: the endpoint that made the put
 * @key: of the region that it wrote
 * @len: bytes that it wrote
 */
struct weft_event {
	__u32 type;
	__u32 id;
	__s32 status;
	__u32 value;
	__u64 data;
	__u64 peer;
	__u64 key;
	__u64 len;
};

/* A slot's flags hold its space too. */
#define WEFT_SLOT_POSTED 0x10
#define WEFT_SLOT_MULTI 0x20
/* It has no buffer, so the library starts the transfer. */
#define WEFT_SLOT_PACKED 0x40

/**
 * struct weft_match_slot - a posted receive; lower slots are older
 * @tag: to match
 * @ignore: bits of @tag that do not count
 * @source: the id of an endpoint, or 0 for any
 * @flags: WEFT_SLOT_*; the kernel clears them when a record matches
 * @id: the transfer to start
 * @buffer: where the message goes
 * @reserved: unused
 */
struct weft_match_slot {
	__u64 tag;
	__u64 ignore;
	__u64 source;
	__u32 flags;
	__u32 id;
	struct weft_buffer buffer;
	__u64 reserved;
};

#define WEFT_MATCH_LOG_INBOX 0xffffffffU
#define WEFT_MATCH_NO_SLOT 0xffff

/**
 * struct weft_match_log_entry - the kernel looked at a record
 * @ring: the local channel that holds it, or WEFT_MATCH_LOG_INBOX
 * @pos: its position there
 * @slot: the receive that it takes, or WEFT_MATCH_NO_SLOT
 * @started: it is an RTS, and the kernel has started the transfer
 *
 * The log is the order of arrival.  The library consumes these records, in
 * this order, before it matches anything else.
 */
struct weft_match_log_entry {
	__u32 ring;
	__u32 pos;
	__u16 slot;
	__u16 started;
};

/* The library holds the lock, as it does while no large receive is posted. */
#define WEFT_MATCH_LOCK_LIBRARY 1U
#define WEFT_MATCH_LOCK_KERNEL 2U
/* An RTS came while the library held the lock, so it must read the rings. */
#define WEFT_MATCH_LOCK_AGAIN 4U

/**
 * struct weft_match_table - what look-ahead matching works on
 * @match_lock: WEFT_MATCH_LOCK_*, or 0 if free; its holder owns the rest
 * @nr_slots: slots in use, emptied ones among them
 * @log_len: entries in @log; the library sets it back to 0
 * @crowded: stop at a record that no slot matches, for there is no room for it
 * @pad: unused
 * @slots: the oldest posted receives
 * @log: the log
 */
struct weft_match_table {
	__u32 match_lock;
	__u32 nr_slots;
	__u32 log_len;
	__u32 crowded;
	__u32 pad[28];
	struct weft_match_slot slots[WEFT_NR_SLOTS];
	struct weft_match_log_entry log[WEFT_MATCH_LOG_SIZE];
};

/**
 * struct weft_shared - a context's shared area
 * @event_head: written by the kernel
 * @sq_tail: written by the kernel
 * @overflow: events or records wait for room; ring the doorbell after reading
 * @work: there is work that WEFT_ENTER_HELP would do
 * @polling: sqpoll is awake, so the submission ring needs no doorbell.
 *	Put a full barrier between storing @sq_head and reading this
 * @pollable: WEFT_ENTER_POLL would find a queue to poll
 * @pad0: keeps the kernel's words away from the library's
 * @event_tail: written by the library
 * @sq_head: written by the library, in bytes
 * @inbox_tail: written by the library
 * @pad1: unused
 * @owner: where the library has its receive context, for debuggers
 * @counters: kept by the library, and only ever shown
 * @match_table: for look-ahead matching
 * @events: the event ring
 * @sq: the submission ring
 * @inbox: the ring that the kernel writes, for remote senders and io_uring
 *
 * The file polls readable while @events or @inbox holds something unread.
 */
struct weft_shared {
	__u32 event_head;
	__u32 sq_tail;
	__u32 overflow;
	__u32 work;
	__u32 polling;
	__u32 pollable;
	__u32 pad0[26];
	__u32 event_tail;
	__u32 sq_head;
	__u32 inbox_tail;
	__u32 pad1[27];
	__u64 owner;
	__u64 counters[WEFT_NR_USER_COUNTERS];
	struct weft_match_table match_table;
	struct weft_event events[WEFT_NR_EVENTS];
	__u8 sq[WEFT_SQ_SIZE];
	__u8 inbox[WEFT_INBOX_SIZE];
};

#endif /* _UAPI_WEFT_RING_H */
