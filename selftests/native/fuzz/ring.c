// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's reader, on a ring that its producer fills with anything, also
 * after look-ahead has read it.  Each receive must complete once and stay in
 * its buffer, and another peer must not notice.
 */
#include "receives.h"

#define MAX_SENDS 32
#define LARGE (8 * WEFT_INJECT_MAX)

struct scene {
	struct receives victim;
	struct weft_ep *rogue;
	struct weft_ring *ring;
	struct test_packer packers[MAX_SENDS];
	int nr_packers;
};

/* This may fail: the rogue has ruined its own ring. */
static void rogue_send(struct scene *s, struct input *in, uint64_t tag)
{
	static char bytes[LARGE];
	struct iovec iov = { bytes, take(in, 2) % LARGE };
	struct weft_msg msg = { &iov, 1, .tag = tag };
	uint32_t how = take(in, 1), flags = how & 1 ? WEFT_BUFFERED : 0;

	if (how & 2 && s->nr_packers < MAX_SENDS)
		weft_send_packed(s->rogue, &msg,
				 packer_init(&s->packers[s->nr_packers++],
					     bytes, iov.iov_len),
				 flags);
	else
		weft_sendmsg(s->rogue, &msg, flags);
}

static void act(struct scene *s, struct input *in)
{
	uint32_t op = take(in, 1), pos = s->ring->tail & ~(WEFT_LINE - 1U);

	switch (op % 6) {
	case 0:
		receives_post(&s->victim, in, LARGE);
		break;
	case 1:
		receives_reap(&s->victim);
		if (op / 6 % 2)
			weft_poll(s->rogue, &(struct weft_completion){}, 1);
		break;
	case 2:
		rogue_send(s, in, op / 6);
		break;
	case 3:
		for (op /= 6; op && in->size; op--)
			pos = take_record(in, s->ring->records, pos);
		break;
	case 4:
		pos = (pos + take(in, 2)) % WEFT_RING_SIZE;
		s->ring->records[pos] = take(in, 1);
		break;
	default:
		pos = take(in, 1) % offsetof(struct weft_ring, records);
		((uint8_t *)s->ring)[pos] = take(in, 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct scene s = { .victim.ep = open_on(0, NULL),
			   .rogue = open_on(0, NULL) };
	struct weft_ep *honest = open_on(0, NULL);
	struct input in = { data, size };

	check_path(s.rogue, s.victim.ep);
	while (in.size && (s.ring = model_ring(weft_address(s.rogue),
					       weft_address(s.victim.ep))))
		act(&s, &in);
	weft_close(s.rogue);
	receives_end(&s.victim);
	check_path(honest, s.victim.ep);
	weft_close(s.victim.ep);
	weft_close(honest);
	CHECK_EQ(model_objects(), 0);
	return 0;
}
