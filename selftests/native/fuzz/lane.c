// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's reader of a lane, on records whose headers change on their way.
 * Each receive must complete once and stay in its buffer, and another peer must
 * not notice.
 */
#include "../clock.h"
#include "receives.h"

#define MAX_LEN (5 * WEFT_INJECT_MAX)

static struct input in;

/* A small step in a field is likelier to pass the checks than a new value. */
static void damage_record(struct weft_lane_record *rec)
{
	uint8_t *header = (uint8_t *)rec;

	for (uint32_t count = take(&in, 1) % 3; count; count--) {
		uint32_t at = take(&in, 1) % sizeof(*rec);

		header[at] += take(&in, 1);
	}
}

/* This may fail, once the channel has ended. */
static void send_any(struct weft_ep *ep, uint64_t tag)
{
	static char bytes[MAX_LEN];
	struct iovec iov = { bytes, take(&in, 2) % MAX_LEN };
	struct weft_msg msg = { &iov, 1, .tag = tag };

	weft_sendmsg(ep, &msg, WEFT_BUFFERED | WEFT_SILENT);
}

static void earn_lane(struct weft_ep *from, struct weft_ep *to)
{
	for (int i = 0; i < 100 && !counter(from, "lane.messages_sent"); i++) {
		check_path(from, to);
		for (int j = 0; j < 40; j++)
			weft_poll(j % 2 ? from : to, NULL, 0);
	}
	CHECK(counter(from, "lane.messages_sent"));
}

static void act(struct receives *victim, struct weft_ep *rogue)
{
	uint32_t op = take(&in, 1);

	switch (op % 8) {
	case 0:
	case 1:
		receives_post(victim, &in, MAX_LEN);
		break;
	case 2:
	case 3:
		send_any(rogue, op / 8);
		break;
	case 4:
		send_any(victim->ep, op / 8);
		break;
	case 5:
		weft_poll(rogue, &(struct weft_completion){}, 1);
		break;
	case 6:
		receives_reap(victim);
		break;
	default:
		clock_advance(op / 8 * 50000);
		model_check_lanes();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct receives victim = { .ep = open_on(0, NULL) };
	struct weft_ep *rogue = open_on(1, NULL), *honest = open_on(1, NULL);

	model_allow_lanes(true);
	earn_lane(rogue, victim.ep);
	in = (struct input){ data, size };
	model_damage_lanes(damage_record);
	while (in.size)
		act(&victim, rogue);
	weft_close(rogue);
	receives_end(&victim);
	model_damage_lanes(NULL);
	check_path(honest, victim.ep);
	weft_close(victim.ep);
	weft_close(honest);
	CHECK_EQ(model_objects(), 0);
	return 0;
}
