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
struct wire_cursor {
	const __u8 *in;
	__u8 *out;
	__u32 pos;
	__u32 len;
	bool bad;
};

static void wire_bytes(struct wire_cursor *c, void *value, __u32 size)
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
static __u64 wire_number(struct wire_cursor *c, __u64 value, __u32 size)
{
	__u8 raw[sizeof(value)];
	__u32 i;

	for (i = 0; i < size; i++)
		raw[i] = value >> 8 * i;
	wire_bytes(c, raw, size);
	for (value = 0, i = 0; i < size; i++)
		value |= (__u64)raw[i] << 8 * i;
	return value;
}

#define NUMBER(c, field)                                   \
	do {                                               \
		typeof(field) *at_ = &(field);             \
                                                           \
		*at_ = wire_number(c, *at_, sizeof(*at_)); \
	} while (0)

static void wire_require(struct wire_cursor *c, bool condition)
{
	if (!condition)
		c->bad = true;
}

static __u32 cm_data_fields(struct wire_cursor *c, struct weft_cm_data *g)
{
	wire_require(c, wire_number(c, WEFT_WIRE_MAGIC, 4) == WEFT_WIRE_MAGIC);
	NUMBER(c, g->version);
	if (c->out || g->version == WEFT_WIRE_VERSION) {
		NUMBER(c, g->status);
		wire_require(c, g->status < WEFT_NR_STATUSES &&
					!wire_number(c, 0, 1));
		NUMBER(c, g->node);
		wire_bytes(c, g->nonce, sizeof(g->nonce));
	}
	return c->bad ? 0 : c->pos;
}

__u32 weft_cm_data_write(void *buf, const struct weft_cm_data *cm_data)
{
	struct weft_cm_data copy = *cm_data;
	struct wire_cursor c = { .out = buf };

	return cm_data_fields(&c, &copy);
}

__u32 weft_cm_data_read(struct weft_cm_data *cm_data, const void *buf,
			__u32 len)
{
	struct wire_cursor c = { .in = buf, .len = len };

	memset(cm_data, 0, sizeof(*cm_data));
	return cm_data_fields(&c, cm_data);
}

static __u32 packet_fields(struct wire_cursor *c, struct weft_packet *p)
{
	NUMBER(c, p->flags);
	wire_require(c,
		     !(p->flags & ~WEFT_PACKET_FLAGS) && !wire_number(c, 0, 1));
	NUMBER(c, p->credits);
	wire_require(c, p->credits <= WEFT_CREDITS_MAX);
	NUMBER(c, p->ack);
	NUMBER(c, p->seq);
	return c->bad ? 0 : c->pos;
}

__u32 weft_packet_write(void *buf, const struct weft_packet *packet)
{
	struct weft_packet copy = *packet;
	struct wire_cursor c = { .out = buf };

	return packet_fields(&c, &copy);
}

__u32 weft_packet_read(struct weft_packet *packet, const void *buf, __u32 len)
{
	struct wire_cursor c = { .in = buf, .len = len };

	memset(packet, 0, sizeof(*packet));
	return packet_fields(&c, packet);
}

static void wire_channel(struct wire_cursor *c, __u32 *value, bool optional)
{
	NUMBER(c, *value);
	wire_require(c, !(*value >> WEFT_WIRE_CHANNEL_BITS) &&
				(*value || optional));
}

static void cts_fields(struct wire_cursor *c, struct weft_frame *f)
{
	wire_channel(c, &f->yours, false);
	NUMBER(c, f->cts.id);
	NUMBER(c, f->cts.send_id);
	NUMBER(c, f->cts.offset);
	NUMBER(c, f->cts.len);
	NUMBER(c, f->cts.rkey);
	NUMBER(c, f->cts.iova);
	NUMBER(c, f->cts.flags);
	wire_require(c, f->cts.id < WEFT_WIRE_CTS_IDS);
	wire_require(c, f->cts.len && f->cts.len <= WEFT_WIRE_FRAG_MAX);
	wire_require(c, f->cts.offset + f->cts.len > f->cts.offset);
	wire_require(c, !(f->cts.flags & ~WEFT_CTS_FLAGS));
	if (!(f->cts.flags & WEFT_CTS_EARLY))
		return;
	NUMBER(c, f->cts.ignore);
	NUMBER(c, f->cts.taken);
	NUMBER(c, f->cts.space);
	wire_require(c, f->cts.flags == (WEFT_CTS_EARLY | WEFT_CTS_PLAIN));
}

static void rma_fields(struct wire_cursor *c, struct weft_frame *f)
{
	struct weft_rma_desc *what = &f->rma.what;

	wire_channel(c, &f->mine, false);
	NUMBER(c, f->rma.id);
	NUMBER(c, what->key);
	NUMBER(c, what->offset);
	NUMBER(c, what->len);
	NUMBER(c, what->data);
	NUMBER(c, what->compare);
	NUMBER(c, what->op);
	NUMBER(c, what->atomic);
	NUMBER(c, what->notify);
	NUMBER(c, what->extents);
	wire_require(c, what->extents <= WEFT_MAX_EXTENTS);
}

static void lease_fields(struct wire_cursor *c, struct weft_frame *f)
{
	struct weft_lease_frame *lease = &f->lease;

	wire_channel(c, &f->mine, false);
	if (f->type == WEFT_FRAME_LEASE_END) {
		NUMBER(c, lease->end.conn);
		NUMBER(c, lease->end.puts);
		return;
	}
	NUMBER(c, lease->id);
	if (f->type == WEFT_FRAME_LEASE_ASK) {
		NUMBER(c, lease->len);
		NUMBER(c, lease->ask.conn);
		NUMBER(c, lease->ask.key);
		NUMBER(c, lease->ask.offset);
		wire_require(c, lease->len && lease->len <= WEFT_WIRE_FRAG_MAX);
	} else if (f->type == WEFT_FRAME_LEASE_GRANT) {
		NUMBER(c, lease->len);
		NUMBER(c, lease->grant.rkey);
		NUMBER(c, lease->grant.iova);
		NUMBER(c, lease->grant.word_rkey);
		NUMBER(c, lease->grant.word_iova);
		NUMBER(c, lease->grant.rights);
		wire_require(c, lease->len || f->status);
	} else if (f->type == WEFT_FRAME_LEASE_RETURN) {
		NUMBER(c, lease->counts.gets);
		NUMBER(c, lease->counts.puts);
	}
}

/* All that follows the common header.  Returns the longest payload. */
static __u32 body_fields(struct wire_cursor *c, struct weft_frame *f)
{
	switch (f->type) {
	case WEFT_FRAME_HELLO:
	case WEFT_FRAME_WELCOME:
		NUMBER(c, f->hello.session);
		NUMBER(c, f->hello.peer_session);
		NUMBER(c, f->hello.control);
		NUMBER(c, f->hello.rail);
		NUMBER(c, f->hello.leased);
		wire_bytes(c, f->hello.proof, sizeof(f->hello.proof));
		wire_require(c, f->hello.session || f->status);
		wire_require(c, f->hello.rail < WEFT_MAX_RAILS);
		wire_require(c, f->hello.leased <= !!f->hello.control);
		return 0;
	case WEFT_FRAME_CTS:
		cts_fields(c, f);
		return 0;
	case WEFT_FRAME_WRITE_DONE:
		NUMBER(c, f->write_done.id);
		NUMBER(c, f->write_done.compressed);
		NUMBER(c, f->write_done.checksum);
		NUMBER(c, f->write_done.distances);
		NUMBER(c, f->write_done.len);
		wire_require(c, f->write_done.id < WEFT_WIRE_CTS_IDS);
		wire_require(c, f->write_done.compressed < WEFT_WIRE_FRAG_MAX);
		return 0;
	case WEFT_FRAME_RAILS:
		NUMBER(c, f->rails.port);
		wire_require(c, f->payload_len % WEFT_WIRE_RAIL_SIZE == 0);
		return WEFT_MAX_RAILS * WEFT_WIRE_RAIL_SIZE;
	case WEFT_FRAME_DROP:
		NUMBER(c, f->drop.conn);
		return 0;
	case WEFT_FRAME_LOOKUP:
		NUMBER(c, f->lookup.uid);
		NUMBER(c, f->lookup.owner);
		wire_require(c, f->payload_len && !f->status);
		return WEFT_WIRE_NAME_MAX;
	case WEFT_FRAME_FOUND:
		NUMBER(c, f->lookup.uid);
		wire_require(c,
			     f->status || f->payload_len ==
						  sizeof(struct weft_address));
		return f->status ? 0 : sizeof(struct weft_address);
	case WEFT_FRAME_OPEN:
		wire_channel(c, &f->mine, false);
		wire_channel(c, &f->yours, true);
		NUMBER(c, f->open.from);
		NUMBER(c, f->open.to);
		NUMBER(c, f->open.uid);
		wire_bytes(c, f->open.secret, sizeof(f->open.secret));
		return 0;
	case WEFT_FRAME_ANSWER:
		wire_channel(c, &f->mine, f->status);
		wire_channel(c, &f->yours, false);
		return 0;
	case WEFT_FRAME_RECORD:
		wire_channel(c, &f->mine, false);
		NUMBER(c, f->record.type);
		NUMBER(c, f->record.flags);
		NUMBER(c, f->record.tag);
		NUMBER(c, f->record.data);
		NUMBER(c, f->record.number);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_CREDIT:
		wire_channel(c, &f->mine, false);
		NUMBER(c, f->credit.bytes);
		NUMBER(c, f->credit.headers_only);
		wire_require(c, f->credit.headers_only <= 1);
		return 0;
	case WEFT_FRAME_RECALL:
		wire_channel(c, &f->mine, false);
		NUMBER(c, f->recall.taken);
		return 0;
	case WEFT_FRAME_FIN:
		wire_channel(c, &f->mine, false);
		NUMBER(c, f->fin.send_id);
		NUMBER(c, f->fin.good);
		return 0;
	case WEFT_FRAME_RMA:
		rma_fields(c, f);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_RMA_RESULT:
		wire_channel(c, &f->mine, false);
		NUMBER(c, f->rma.id);
		NUMBER(c, f->rma.what.data);
		return WEFT_EAGER_MAX;
	case WEFT_FRAME_LEASE_ASK ... WEFT_FRAME_LEASE_END:
		lease_fields(c, f);
		return 0;
	case WEFT_FRAME_LANE_CLOSED:
	case WEFT_FRAME_GONE:
	case WEFT_FRAME_RECALLED:
		wire_channel(c, &f->mine, false);
		return 0;
	}
	c->bad = true;
	return 0;
}

static void frame_fields(struct wire_cursor *c, struct weft_frame *f)
{
	NUMBER(c, f->type);
	NUMBER(c, f->status);
	wire_require(c, f->status < WEFT_NR_STATUSES);
	f->payload_len = wire_number(c, f->payload_len, 2);
	wire_require(c, f->payload_len <= body_fields(c, f));
}

__u32 weft_frame_write(void *buf, const struct weft_frame *frame)
{
	struct weft_frame copy = *frame;
	struct wire_cursor c = { .out = buf };

	frame_fields(&c, &copy);
	if (copy.payload)
		memcpy(c.out + c.pos, copy.payload, copy.payload_len);
	return c.pos + copy.payload_len;
}

__u32 weft_frame_read(struct weft_frame *frame, const void *buf, __u32 len)
{
	struct wire_cursor c = { .in = buf, .len = len };

	memset(frame, 0, sizeof(*frame));
	frame_fields(&c, frame);
	if (c.bad || frame->payload_len > len - c.pos)
		return 0;
	frame->payload = c.in + c.pos;
	return c.pos + frame->payload_len;
}
