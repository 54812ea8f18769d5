// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's reader, on a ring that its producer fills with anything, also
 * after look-ahead has read it.  Each receive must complete once and stay in
 * its buffer, and another peer must not notice.
 */
#include "../endpoints.h"
#include "input.h"

#define MAX_RECEIVES 32
#define LARGE (2 * WEFT_INJECT_MAX)

struct scene {
	struct weft_ep *victim;
	struct weft_ep *rogue;
	struct weft_ring *ring;
	struct iovec buffers[MAX_RECEIVES];
	int posted;
	int completed;
};

static void post(struct scene *s, struct input *in)
{
	struct iovec *iov = &s->buffers[s->posted];
	struct weft_msg msg = { iov, 1, .ignore = take(in, 1), .context = iov };
	uint32_t flags = take(in, 1) & 1 ? WEFT_MULTI : 0;

	if (s->posted == MAX_RECEIVES)
		return;
	iov->iov_len = 1 + take(in, 2) % LARGE;
	iov->iov_base = malloc(iov->iov_len);
	CHECK_EQ(weft_recvmsg(s->victim, &msg, flags), 0);
	s->posted++;
}

static void reap(struct scene *s)
{
	struct weft_completion done;

	while (weft_poll(s->victim, &done, 1)) {
		struct iovec *iov = done.context;

		CHECK(iov->iov_base && done.buf >= iov->iov_base);
		CHECK(done.buf + done.len <= iov->iov_base + iov->iov_len);
		if (done.flags & WEFT_MULTI && !(done.flags & WEFT_RELEASED))
			continue;
		free(iov->iov_base);
		iov->iov_base = NULL;
		s->completed++;
	}
}

static void act(struct scene *s, struct input *in)
{
	static const char bytes[LARGE];
	uint32_t op = take(in, 1), pos = s->ring->tail & ~(WEFT_LINE - 1U);

	switch (op % 6) {
	case 0:
		post(s, in);
		break;
	case 1:
		reap(s);
		break;
	case 2:
		/* This may fail: the rogue has ruined its own ring. */
		weft_send(s->rogue, 0, bytes, take(in, 2) % LARGE, op / 6,
			  NULL);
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
	struct scene s = { open_on(0, NULL), .rogue = open_on(0, NULL) };
	struct weft_ep *honest = open_on(0, NULL);
	struct input in = { data, size };

	check_path(s.rogue, s.victim);
	while (in.size && (s.ring = model_ring(weft_address(s.rogue),
					       weft_address(s.victim))))
		act(&s, &in);
	reap(&s);
	for (int i = 0; i < s.posted; i++)
		weft_cancel(s.victim, &s.buffers[i]);
	reap(&s);
	CHECK_EQ(s.completed, s.posted);
	check_path(honest, s.victim);
	weft_close(s.victim);
	weft_close(s.rogue);
	weft_close(honest);
	CHECK_EQ(model_objects(), 0);
	return 0;
}
