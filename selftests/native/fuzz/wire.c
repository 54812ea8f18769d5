// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The wire's parser on any bytes.  It must stay inside them, and what it
 * accepts must be exactly what the writer makes of the result.
 */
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
		assert(weft_frame_write(again, &frame) == len);
		assert(!memcmp(again, data, len));
		data += len;
		size -= len;
	}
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
	return 0;
}
