// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "../rdma/fabric.h"
#include "../rma/target.h"
#include "batch.h"

/* Orders and their answers have this for a slot and a tag. */
#define CONTROL BATCH_SLOTS
/* Where the first whole page of an area starts. */
#define FIRST_PAGE (PAGE - SKEW % PAGE)
/* A list this long has ranges of whole pages, which fragments can join. */
#define ALIGNED_FROM (64 * KIB)

static bool is_test(const struct batch *batch)
{
	return batch->peer->pid;
}

static bool is_sink(const struct batch *batch, int slot)
{
	return slot % 2 == is_test(batch);
}

static size_t range_len(const struct batch *batch, int slot)
{
	size_t len = batch->order.len;

	if (slot / 2 < BATCH_LIST_PUT)
		return len;
	return len < ALIGNED_FROM ? len / 5 + 1 : 2 * PAGE;
}

/*
 * Range @i of a slot, the same on both sides, with the number of its area for a
 * key.  It is empty past the last.
 */
static struct weft_range slot_range(const struct batch *batch, int slot,
				    size_t i)
{
	static const int areas[] = { 0, 0, 1, 0, 2, 1 };
	size_t len = batch->order.len, most = range_len(batch, slot);
	size_t before = __builtin_popcount(batch->order.slots &
					   ((1U << slot) - 1));
	size_t left = len > i * most ? len - i * most : 0;
	struct weft_range range = {
		.key = areas[i % (sizeof(areas) / sizeof(*areas))],
		.offset = FIRST_PAGE + before * (len / PAGE + 1) * PAGE +
			  i * most,
		.len = left < most ? left : most,
	};

	range.buf = batch->areas[range.key].buf + range.offset;
	return range;
}

static void slot_fill_or_check(struct batch *batch, int slot)
{
	struct weft_range range;

	for (size_t i = 0; (range = slot_range(batch, slot, i)).len; i++) {
		uint64_t seed = (batch->order.seed + slot) << 16 | i;
		char *bytes = batch->areas[range.key].bytes + range.offset;

		if (is_sink(batch, slot))
			pattern_check(bytes, range.len, seed);
		else
			pattern_fill(bytes, range.len, seed);
	}
}

static int post_list(struct batch *batch, int slot, struct weft_rma *rma,
		     uint32_t flags)
{
	size_t count = 0, most = batch->order.len / range_len(batch, slot) + 2;
	struct weft_range *ranges = calloc(most, sizeof(*ranges));
	struct weft_range_list *list;
	int err;

	for (; (ranges[count] = slot_range(batch, slot, count)).len; count++)
		ranges[count].key = batch->keys[ranges[count].key];
	CHECK_EQ(weft_range_list_create(&list, ranges, count), 0);
	err = weft_rma_list(batch->peer->ep, list, rma, flags);
	weft_range_list_free(list);
	free(ranges);
	return err;
}

/* A completion names its slot by its context, and a notice by its data. */
static int slot_post(struct batch *batch, int slot)
{
	struct weft_range range = slot_range(batch, slot, 0);
	struct iovec iov = { range.buf, range.len };
	struct peer *peer = batch->peer;
	struct weft_rma rma = { .peer = peer->id,
				.data = slot,
				.context = (void *)(uintptr_t)slot };
	enum batch_kind kind = slot / 2;
	bool get = kind == BATCH_GET || kind == BATCH_LIST_GET;
	uint32_t flags = WEFT_DATA | (get ? WEFT_GET : WEFT_PUT);

	if (kind == BATCH_MESSAGE && is_sink(batch, slot))
		return weft_recv(peer->ep, peer->id, range.buf, range.len, slot,
				 rma.context);
	if (kind == BATCH_MESSAGE)
		return weft_send(peer->ep, peer->id, range.buf, range.len, slot,
				 rma.context);
	if (get != is_sink(batch, slot))
		return 0;
	if (kind >= BATCH_LIST_PUT)
		return post_list(batch, slot, &rma, flags);
	rma.iov = &iov;
	rma.iov_count = 1;
	rma.key = batch->keys[0];
	rma.offset = range.offset;
	return weft_rmamsg(peer->ep, &rma, flags);
}

static void batch_fill(struct batch *batch)
{
	batch->pending = batch->order.slots;
	for (int slot = 0; slot < BATCH_SLOTS; slot++)
		if (batch->pending & 1U << slot && !is_sink(batch, slot))
			slot_fill_or_check(batch, slot);
}

static void batch_post(struct batch *batch)
{
	for (int slot = 0; slot < BATCH_SLOTS; slot++)
		if (batch->order.slots & 1U << slot)
			CHECK_EQ(slot_post(batch, slot), 0);
}

static void batch_settle(struct batch *batch, struct weft_completion done)
{
	int slot = done.flags & (WEFT_WRITTEN | WEFT_FETCHED) ?
			   done.data :
			   (uintptr_t)done.context;

	if (done.status)
		fail("slot %d of %u bytes: %s", slot, batch->order.len,
		     weft_strerror(done.status));
	CHECK(batch->pending & 1U << slot);
	batch->pending &= ~(1U << slot);
	if (slot != CONTROL && is_sink(batch, slot))
		slot_fill_or_check(batch, slot);
}

static void control_send(struct batch *batch, size_t len)
{
	CHECK_EQ(weft_inject(batch->peer->ep, batch->peer->id, &batch->order,
			     len, CONTROL),
		 0);
}

/* A notice of the peer's may come first. */
static void control_receive(struct batch *batch, size_t len)
{
	CHECK_EQ(weft_recv(batch->peer->ep, batch->peer->id, &batch->order, len,
			   CONTROL, (void *)CONTROL),
		 0);
	batch->pending |= 1U << CONTROL;
	while (batch->pending & 1U << CONTROL)
		batch_settle(batch, await(batch->peer->ep));
}

void batch_begin(struct batch *batch, uint32_t slots, size_t len)
{
	batch->order = (struct batch_order){ slots, len,
					     batch->order.seed + BATCH_SLOTS };
	batch_fill(batch);
	control_send(batch, sizeof(batch->order));
	control_receive(batch, 0);
	batch_post(batch);
}

bool batch_poll(struct batch *batch, int timeout_ms)
{
	struct weft_completion done;

	if (batch->pending &&
	    weft_wait(batch->peer->ep, &done, 1, timeout_ms) == 1)
		batch_settle(batch, done);
	return !batch->pending;
}

void batch_end(struct batch *batch)
{
	while (batch->pending)
		batch_settle(batch, await(batch->peer->ep));
}

void batch_move(struct batch *batch)
{
	for (int i = 0; i < BATCH_DEVICES; i++)
		device_move(&batch->areas[i]);
}

static bool area_is_import(const struct batch *batch, int i)
{
	return i < BATCH_DEVICES && batch->device != HOST_MEMORY;
}

static void batch_init(struct batch *batch, struct peer *peer, uint32_t device,
		       size_t size, const char *refused)
{
	size_t len = size + (BATCH_SLOTS + 1) * PAGE;

	*batch = (struct batch){ .peer = peer, .device = device };
	for (int i = 0; i < BATCH_AREAS; i++) {
		struct device_buffer *area = &batch->areas[i];

		if (area_is_import(batch, i)) {
			*area = device_export_refusing(device, len, refused);
			device_import(peer->ep, area);
		} else {
			area->bytes = (char *)map_pages(SKEW + len) + SKEW;
			area->buf = area->bytes;
		}
		expose(peer, area->buf, len, WEFT_GET | WEFT_PUT);
		batch->keys[i] = peer_hear(peer);
	}
}

static void batch_free(struct batch *batch)
{
	for (int i = 0; area_is_import(batch, i); i++)
		device_free(batch->peer->ep, &batch->areas[i]);
}

static void batch_serve(struct peer *test)
{
	struct batch_setup setup;
	struct batch batch;

	exchange(test);
	peer_read(test, &setup, sizeof(setup));
	batch_init(&batch, test, setup.peer_device, setup.size, "");
	do {
		control_receive(&batch, sizeof(batch.order));
		batch_fill(&batch);
		control_send(&batch, 0);
		batch_post(&batch);
		batch_end(&batch);
	} while (batch.order.slots);
	batch_free(&batch);
}

void batch_open(struct batch *batch, struct peer *peer, int node,
		struct batch_setup setup)
{
	peer_start(peer, open_ep(NULL), node, batch_serve, 0);
	exchange(peer);
	if (node)
		await_rails();
	peer_write(peer, &setup, sizeof(setup));
	batch_init(batch, peer, setup.device, setup.size, setup.refused);
}

void batch_close(struct batch *batch)
{
	batch_begin(batch, 0, 0);
	batch_free(batch);
}
