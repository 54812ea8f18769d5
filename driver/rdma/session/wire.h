/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The wire format, which Documentation/wire.rst describes.  These structures
 * are its decoded form.  Nothing here needs the kernel, so that the parser can
 * be fuzzed in user space.
 */
#ifndef WEFT_WIRE_H
#define WEFT_WIRE_H

#include <linux/types.h>

#include "../verbs/limits.h"

#define WEFT_WIRE_MAGIC 0x74666577 /* "weft" */
#define WEFT_WIRE_VERSION 3

#define WEFT_NONCE_SIZE 16
#define WEFT_PROOF_SIZE 32
#define WEFT_IP_SIZE 16
/* In the payload of RAILS: an address and a speed. */
#define WEFT_WIRE_RAIL_SIZE (WEFT_IP_SIZE + 4)

#define WEFT_CM_DATA_SIZE 32
#define WEFT_PACKET_HEADER 12
/* No frame is longer than this, apart from its payload. */
#define WEFT_FRAME_HEADER_MAX 64

#define WEFT_WIRE_FRAG_MAX 0x100000U
#define WEFT_WIRE_CTS_IDS 0x10000U
#define WEFT_WIRE_CHANNEL_BITS 28
#define WEFT_WIRE_NAME_MAX 127
/* LOOKUPs that one side of a session may have unanswered. */
#define WEFT_WIRE_LOOKUPS 4096

/* A probe's HELLO has the lowest session, and one of two for the receiver's. */
#define WEFT_PROBE_SESSION 1
#define WEFT_PROBE (~0ULL)
#define WEFT_PROBE_ECHO (~1ULL)

enum weft_status {
	WEFT_ST_OK,
	WEFT_ST_VERSION,
	WEFT_ST_KEY,
	WEFT_ST_BUSY,
	/* What BUSY means after the handshake: the path did not carry it. */
	WEFT_ST_STALLED = WEFT_ST_BUSY,
	WEFT_ST_RESET,
	WEFT_ST_REFUSED,
	WEFT_ST_PROTOCOL,
	WEFT_ST_NO_MEMORY,
	WEFT_ST_SEND_FAULT,
	WEFT_ST_RECV_FAULT,
	WEFT_ST_FARTHER,
	WEFT_ST_NO_REGION,
	WEFT_ST_RANGE,
	WEFT_ST_NO_RIGHT,
	WEFT_ST_MISALIGNED,
	WEFT_ST_FULL,
	WEFT_ST_DAMAGED,
	WEFT_ST_NO_MAPPING,
	WEFT_ST_STREAM,
	WEFT_ST_LATER,
	WEFT_ST_UNUSED,
	WEFT_NR_STATUSES,
};

/**
 * struct weft_cm_data - the private data of a request, reply or rejection
 * @version: of the wire; the other fields are read only if it is ours
 * @status: why a request is rejected
 * @node: the sender's load of the module
 * @nonce: the sender's challenge
 */
struct weft_cm_data {
	__u16 version;
	__u8 status;
	__u64 node;
	__u8 nonce[WEFT_NONCE_SIZE];
};

/* Answer on this connection. */
#define WEFT_PACKET_PING 0x01
/* The sender could use more credits. */
#define WEFT_PACKET_STARVED 0x02
/* The sender gives up the borrowed credit that it spends on this packet. */
#define WEFT_PACKET_REPAY 0x04
#define WEFT_PACKET_FLAGS \
	(WEFT_PACKET_PING | WEFT_PACKET_STARVED | WEFT_PACKET_REPAY)

/**
 * struct weft_packet - the header of a SEND; any number of frames follow
 * @flags: WEFT_PACKET_*
 * @credits: further packets that the receiver may send on this connection
 * @ack: the next numbered frame that the sender expects
 * @seq: of the packet's first numbered frame
 */
struct weft_packet {
	__u8 flags;
	__u16 credits;
	__u32 ack;
	__u32 seq;
};

enum weft_frame_type {
	/* These belong to their connection, and are lost with it. */
	WEFT_FRAME_HELLO = 1,
	WEFT_FRAME_WELCOME,
	WEFT_FRAME_CTS,
	WEFT_FRAME_WRITE_DONE,

	/* These go through the replay queue: each arrives once, in order. */
	WEFT_FRAME_NUMBERED = 32,
	WEFT_FRAME_RAILS = WEFT_FRAME_NUMBERED,
	WEFT_FRAME_DROP,
	WEFT_FRAME_OPEN,
	WEFT_FRAME_ANSWER,
	WEFT_FRAME_RECORD,
	WEFT_FRAME_CREDIT,
	WEFT_FRAME_FIN,
	WEFT_FRAME_GONE,
	WEFT_FRAME_RMA,
	WEFT_FRAME_RMA_RESULT,
	WEFT_FRAME_LANE_CLOSED,
	WEFT_FRAME_RECALL,
	WEFT_FRAME_RECALLED,

	WEFT_FRAME_LEASE_ASK = 48,
	WEFT_FRAME_LEASE_GRANT,
	WEFT_FRAME_LEASE_RECALL,
	WEFT_FRAME_LEASE_RETURN,
	WEFT_FRAME_LEASE_END,

	WEFT_FRAME_LOOKUP = 56,
	WEFT_FRAME_FOUND,
};

/* The receiver knows the sender's distances, so FARTHER is no answer. */
#define WEFT_CTS_PLACED 0x01
/* The bytes may not be compressed. */
#define WEFT_CTS_PLAIN 0x02
/* Nothing may be written: answer LATER once the bytes could be. */
#define WEFT_CTS_KEYLESS 0x04
/* It describes a receive, in place of naming a send. */
#define WEFT_CTS_EARLY 0x08
#define WEFT_CTS_FLAGS \
	(WEFT_CTS_PLACED | WEFT_CTS_PLAIN | WEFT_CTS_KEYLESS | WEFT_CTS_EARLY)

/* The fields of the frames from LEASE_ASK on. */
struct weft_lease_frame {
	__u32 id;
	__u32 len;
	union {
		struct {
			__u64 conn;
			__u64 key;
			__u64 offset;
		} ask;
		struct {
			__u64 iova;
			__u64 word_iova;
			__u32 rkey;
			__u32 word_rkey;
			__u8 rights;
		} grant;
		struct {
			__u64 gets;
			__u64 puts;
		} counts;
		struct {
			__u64 conn;
			__u64 puts;
		} end;
	};
};

/* A frame.  @mine and @yours are the sender's and the receiver's channel. */
struct weft_frame {
	__u8 type;
	__u8 status;
	__u32 mine;
	__u32 yours;
	union {
		struct {
			__u64 session;
			__u64 peer_session;
			__u64 control;
			__u8 rail;
			__u8 leased;
			__u8 proof[WEFT_PROOF_SIZE];
		} hello;
		struct {
			union {
				__u64 send_id;
				__u64 tag;
			};
			__u64 offset;
			__u64 iova;
			__u64 ignore;
			__u32 taken;
			__u32 id;
			__u32 len;
			__u32 rkey;
			__u8 flags;
			__u8 space;
		} cts;
		struct {
			__u64 distances;
			__u32 id;
			__u32 compressed;
			__u32 checksum;
			__u32 len;
		} write_done;
		struct {
			__u32 taken;
		} recall;
		struct {
			__u16 port;
		} rails;
		struct {
			__u64 conn;
		} drop;
		struct {
			__u32 uid;
			__u32 owner;
		} lookup;
		struct {
			__u64 from;
			__u64 to;
			__u32 uid;
			__u8 secret[WEFT_SECRET_SIZE];
		} open;
		struct {
			__u64 tag;
			__u64 data;
			__u32 number;
			__u8 type;
			__u8 flags;
		} record;
		struct {
			__u32 bytes;
			__u8 headers_only;
		} credit;
		struct {
			__u64 send_id;
			__u64 good;
		} fin;
		struct {
			__u32 id;
			struct weft_rma_desc what;
		} rma;
		struct weft_lease_frame lease;
	};
	const void *payload;
	__u32 payload_len;
};

/*
 * Each returns the bytes that it wrote or read.  A reader returns 0 for
 * anything malformed, and never looks past @len.  For a frame with no payload
 * but a length, the writer leaves that much room at the end.
 */
__u32 weft_cm_data_write(void *buf, const struct weft_cm_data *cm_data);
__u32 weft_cm_data_read(struct weft_cm_data *cm_data, const void *buf,
			__u32 len);
__u32 weft_packet_write(void *buf, const struct weft_packet *packet);
__u32 weft_packet_read(struct weft_packet *packet, const void *buf, __u32 len);
__u32 weft_frame_write(void *buf, const struct weft_frame *frame);
__u32 weft_frame_read(struct weft_frame *frame, const void *buf, __u32 len);

#endif /* WEFT_WIRE_H */
