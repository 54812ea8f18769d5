// SPDX-License-Identifier: GPL-2.0
/*
 * The wire format.  One function lists the fields of each structure, and serves
 * both to write and to read it, so the two cannot disagree.
 */
#ifdef __KERNEL__
#include <linux/string.h>
#else
#include <stdbool.h>
#include <string.h>
#endif

#include "wire.h"

/* A reader has no @out, and a writer has room for whatever it writes. */
struct cursor {
	const __u8 *in;
	__u8 *out;
	__u32 pos;
	__u32 len;
	bool bad;
};

static void bytes(struct cursor *c, void *value, __u32 size)
{
	if (c->out) {
		memcpy(c->out + c->pos, value, size);
	} else if (size <= c->len - c->pos) {
		memcpy(value, c->in + c->pos, size);
	} else {
		c->bad = true;
		return;
	}
	c->pos += size;
}

/* Numbers are little-endian and not aligned. */
static __u64 number(struct cursor *c, __u64 value, __u32 size)
{
	__u8 raw[sizeof(value)];
	__u32 i;

	for (i = 0; i < size; i++)
		raw[i] = value >> 8 * i;
	bytes(c, raw, size);
	for (value = 0, i = 0; i < size; i++)
		value |= (__u64)raw[i] << 8 * i;
	return value;
}

#define NUMBER(c, field)                              \
	do {                                          \
		typeof(field) *at_ = &(field);        \
                                                      \
		*at_ = number(c, *at_, sizeof(*at_)); \
	} while (0)

static void require(struct cursor *c, bool condition)
{
	if (!condition)
		c->bad = true;
}

static __u32 greeting_fields(struct cursor *c, struct weft_greeting *g)
{
	require(c, number(c, WEFT_WIRE_MAGIC, 4) == WEFT_WIRE_MAGIC);
	NUMBER(c, g->version);
	if (c->out || g->version == WEFT_WIRE_VERSION) {
		NUMBER(c, g->status);
		require(c, g->status < WEFT_NR_STATUSES && !number(c, 0, 1));
		NUMBER(c, g->node);
		bytes(c, g->nonce, sizeof(g->nonce));
	}
	return c->bad ? 0 : c->pos;
}

__u32 weft_greeting_write(void *buf, const struct weft_greeting *greeting)
{
	struct weft_greeting copy = *greeting;
	struct cursor c = { .out = buf };

	return greeting_fields(&c, &copy);
}

__u32 weft_greeting_read(struct weft_greeting *greeting, const void *buf,
			 __u32 len)
{
	struct cursor c = { .in = buf, .len = len };

	memset(greeting, 0, sizeof(*greeting));
	return greeting_fields(&c, greeting);
}

static __u32 packet_fields(struct cursor *c, struct weft_packet *p)
{
	NUMBER(c, p->flags);
	require(c, !(p->flags & ~WEFT_PACKET_FLAGS) && !number(c, 0, 1));
	NUMBER(c, p->credits);
	require(c, p->credits <= WEFT_CREDITS_MAX);
	NUMBER(c, p->ack);
	NUMBER(c, p->seq);
	return c->bad ? 0 : c->pos;
}

__u32 weft_packet_write(void *buf, const struct weft_packet *packet)
{
	struct weft_packet copy = *packet;
	struct cursor c = { .out = buf };

	return packet_fields(&c, &copy);
}

__u32 weft_packet_read(struct weft_packet *packet, const void *buf, __u32 len)
{
	struct cursor c = { .in = buf, .len = len };

	memset(packet, 0, sizeof(*packet));
	return packet_fields(&c, packet);
}

static void channel(struct cursor *c, __u32 *value, bool optional)
{
	NUMBER(c, *value);
	require(c, !(*value >> WEFT_WIRE_CHANNEL_BITS) && (*value || optional));
}

static void window_fields(struct cursor *c, struct weft_frame *f)
{
	channel(c, &f->yours, false);
	NUMBER(c, f->window.id);
	NUMBER(c, f->window.source);
	NUMBER(c, f->window.offset);
	NUMBER(c, f->window.len);
	NUMBER(c, f->window.rkey);
	NUMBER(c, f->window.iova);
	NUMBER(c, f->window.flags);
	require(c, f->window.id < WEFT_WIRE_WINDOWS);
	require(c, f->window.len && f->window.len <= WEFT_WIRE_WINDOW_MAX);
	require(c, f->window.offset + f->window.len > f->window.offset);
	require(c, !(f->window.flags & ~WEFT_WINDOW_PLACED));
}

static void access_fields(struct cursor *c, struct weft_frame *f)
{
	struct weft_rma_desc *what = &f->access.what;

	channel(c, &f->mine, false);
	NUMBER(c, f->access.id);
	NUMBER(c, what->key);
	NUMBER(c, what->offset);
	NUMBER(c, what->len);
	NUMBER(c, what->data);
	NUMBER(c, what->compare);
	NUMBER(c, what->op);
	NUMBER(c, what->atomic);
	NUMBER(c, what->notify);
}

static void parcel_fields(struct cursor *c, struct weft_frame *f)
{
	channel(c, &f->mine, false);
	NUMBER(c, f->parcel.handle);
	NUMBER(c, f->parcel.len);
	NUMBER(c, f->parcel.offset);
	require(c, f->payload_len && f->parcel.len <= WEFT_WIRE_PARCEL_MAX);
	require(c, (__u64)f->parcel.offset + f->payload_len <= f->parcel.len);
}

/* All that follows the common header.  Returns the longest payload. */
static __u32 body_fields(struct cursor *c, struct weft_frame *f)
{
	switch (f->type) {
	case WEFT_FRAME_HELLO:
	case WEFT_FRAME_WELCOME:
		NUMBER(c, f->hello.session);
		NUMBER(c, f->hello.peer_session);
		NUMBER(c, f->hello.rail);
		bytes(c, f->hello.proof, sizeof(f->hello.proof));
		require(c, f->hello.session || f->status);
		require(c, f->hello.rail < WEFT_MAX_RAILS);
		return 0;
	case WEFT_FRAME_WINDOW:
		window_fields(c, f);
		return 0;
	case WEFT_FRAME_FILLED:
		NUMBER(c, f->filled.id);
		NUMBER(c, f->filled.packed);
		NUMBER(c, f->filled.checksum);
		NUMBER(c, f->filled.distances);
		require(c, f->filled.id < WEFT_WIRE_WINDOWS);
		require(c, f->filled.packed < WEFT_WIRE_WINDOW_MAX);
		return 0;
	case WEFT_FRAME_RAILS:
		NUMBER(c, f->rails.port);
		require(c, f->payload_len % WEFT_IP_SIZE == 0);
		return WEFT_MAX_RAILS * WEFT_IP_SIZE;
	case WEFT_FRAME_DROP:
		NUMBER(c, f->drop.conn);
		return 0;
	case WEFT_FRAME_OPEN:
		channel(c, &f->mine, false);
		channel(c, &f->yours, true);
		NUMBER(c, f->open.from);
		NUMBER(c, f->open.to);
		NUMBER(c, f->open.uid);
		bytes(c, f->open.secret, sizeof(f->open.secret));
		return 0;
	case WEFT_FRAME_ANSWER:
		channel(c, &f->mine, f->status);
		channel(c, &f->yours, false);
		return 0;
	case WEFT_FRAME_RECORD:
		channel(c, &f->mine, false);
		NUMBER(c, f->record.type);
		NUMBER(c, f->record.flags);
		NUMBER(c, f->record.tag);
		NUMBER(c, f->record.data);
		NUMBER(c, f->record.number);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_CREDIT:
		channel(c, &f->mine, false);
		NUMBER(c, f->credit.bytes);
		NUMBER(c, f->credit.headers_only);
		require(c, f->credit.headers_only <= 1);
		return 0;
	case WEFT_FRAME_FINISH:
		channel(c, &f->mine, false);
		NUMBER(c, f->finish.source);
		return 0;
	case WEFT_FRAME_ACCESS:
		access_fields(c, f);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_RESULT:
		channel(c, &f->mine, false);
		NUMBER(c, f->access.id);
		NUMBER(c, f->access.what.data);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_PARCEL:
		parcel_fields(c, f);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_GONE:
		channel(c, &f->mine, false);
		return 0;
	}
	c->bad = true;
	return 0;
}

static void frame_fields(struct cursor *c, struct weft_frame *f)
{
	NUMBER(c, f->type);
	NUMBER(c, f->status);
	require(c, f->status < WEFT_NR_STATUSES);
	f->payload_len = number(c, f->payload_len, 2);
	require(c, f->payload_len <= body_fields(c, f));
}

__u32 weft_frame_write(void *buf, const struct weft_frame *frame)
{
	struct weft_frame copy = *frame;
	struct cursor c = { .out = buf };

	frame_fields(&c, &copy);
	if (copy.payload)
		memcpy(c.out + c.pos, copy.payload, copy.payload_len);
	return c.pos + copy.payload_len;
}

__u32 weft_frame_read(struct weft_frame *frame, const void *buf, __u32 len)
{
	struct cursor c = { .in = buf, .len = len };

	memset(frame, 0, sizeof(*frame));
	frame_fields(&c, frame);
	if (c.bad || frame->payload_len > len - c.pos)
		return 0;
	frame->payload = c.in + c.pos;
	return c.pos + frame->payload_len;
}
