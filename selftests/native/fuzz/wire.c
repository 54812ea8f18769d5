// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The wire's parser on any bytes.  It must stay inside them, and what it
 * accepts must be exactly what the writer makes of the result.
 */
#include <stdlib.h>
#include <string.h>

#include "driver/rdma/session/wire.h"
#include "input.h"

static void check_frames(const uint8_t *data, size_t size)
{
	uint8_t again[WEFT_FRAME_HEADER_MAX + WEFT_EAGER_MAX];
	struct weft_frame frame;
	uint32_t len;

	while ((len = weft_frame_read(&frame, data, size))) {
		assert(len <= size);
		assert(len - frame.payload_len <= WEFT_FRAME_HEADER_MAX);
		assert(frame.payload == data + len - frame.payload_len);
		/* The module copies these into arrays, with no more checks. */
		if (frame.type == WEFT_FRAME_LOOKUP)
			assert(frame.payload_len <= WEFT_WIRE_NAME_MAX);
		if (frame.type == WEFT_FRAME_FOUND && !frame.status)
			assert(frame.payload_len ==
			       sizeof(struct weft_address));
		assert(weft_frame_write(again, &frame) == len);
		assert(!memcmp(again, data, len));
		data += len;
		size -= len;
	}
}

/* Frames with so many conditions that a short run may never come upon one. */
static const struct weft_frame samples[] = {
	{ WEFT_FRAME_WELCOME, .hello.session = 1 },
	{ WEFT_FRAME_CTS, .yours = 1,
	  .cts = { .len = 1, .flags = WEFT_CTS_EARLY | WEFT_CTS_PLAIN } },
	{ WEFT_FRAME_OPEN, .mine = 1 },
	{ WEFT_FRAME_FIN, .mine = 1, .fin.good = 1 },
	{ WEFT_FRAME_RMA, .mine = 1, .rma.what = { .len = 1, .extents = 1 },
	  .payload_len = sizeof(struct weft_extent) },
	{ WEFT_FRAME_LEASE_ASK, .mine = 1, .lease.len = 1 },
	{ WEFT_FRAME_LOOKUP, .payload_len = WEFT_WIRE_NAME_MAX },
	{ WEFT_FRAME_FOUND, .payload_len = sizeof(struct weft_address) },
};

/* One of those, with a few bytes changed, and perhaps cut short or padded. */
static void check_damaged_sample(struct input in)
{
	uint8_t bytes[2 * (WEFT_FRAME_HEADER_MAX + WEFT_WIRE_NAME_MAX)] = {};
	size_t which = take(&in, 1) % (sizeof(samples) / sizeof(*samples));
	uint32_t len = weft_frame_write(bytes, &samples[which]);
	struct weft_frame frame;
	uint8_t *exact;

	assert(weft_frame_read(&frame, bytes, len) == len);
	for (int changes = take(&in, 1) % 4; changes; changes--) {
		size_t at = take(&in, 1) % WEFT_FRAME_HEADER_MAX;

		bytes[at] ^= take(&in, 1);
	}
	len += (int8_t)take(&in, 1) / 32;
	exact = memcpy(malloc(len), bytes, len);
	check_frames(exact, len);
	free(exact);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t again[WEFT_CM_DATA_SIZE + WEFT_PACKET_HEADER];
	struct weft_cm_data cm_data;
	struct weft_packet packet;
	uint32_t len;

	len = weft_cm_data_read(&cm_data, data, size);
	assert(len <= size);
	if (len && cm_data.version == WEFT_WIRE_VERSION) {
		assert(weft_cm_data_write(again, &cm_data) == len);
		assert(len == WEFT_CM_DATA_SIZE && !memcmp(again, data, len));
	}

	len = weft_packet_read(&packet, data, size);
	assert(len <= size);
	if (len) {
		assert(weft_packet_write(again, &packet) == len);
		assert(len == WEFT_PACKET_HEADER && !memcmp(again, data, len));
	}

	check_frames(data, size);
	check_damaged_sample((struct input){ data, size });
	return 0;
}
