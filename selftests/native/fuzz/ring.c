// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's reader, on a ring that its producer fills with anything, also
 * after look-ahead has read it.  Each receive must complete once and stay in
 * its buffer, and another peer must not notice.
 */
#include "../../harness/packer.h"
#include "../endpoints.h"
#include "input.h"

#define MAX_RECEIVES 32
#define MAX_SENDS 32
#define LARGE (8 * WEFT_INJECT_MAX)

struct scene {
	struct weft_ep *victim;
	struct weft_ep *rogue;
	struct weft_ring *ring;
	struct iovec buffers[MAX_RECEIVES];
	struct test_packer unpackers[MAX_RECEIVES];
	struct test_packer packers[MAX_SENDS];
	int nr_packers;
	int posted;
	int completed;
};

static void post(struct scene *s, struct input *in)
{
	struct iovec *iov = &s->buffers[s->posted];
	struct weft_msg msg = { iov, 1, .ignore = take(in, 1), .context = iov };
	uint32_t kind = take(in, 1) % 3;
	struct weft_packer *packer;

	if (s->posted == MAX_RECEIVES)
		return;
	iov->iov_len = 1 + take(in, 2) % LARGE;
	iov->iov_base = malloc(iov->iov_len);
	packer = packer_init(&s->unpackers[s->posted++], iov->iov_base,
			     iov->iov_len);
	if (kind == 2)
		CHECK(!weft_recv_packed(s->victim, NULL, &msg, packer, 0));
	else
		CHECK(!weft_recvmsg(s->victim, &msg, kind ? WEFT_MULTI : 0));
}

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

static void reap(struct scene *s)
{
	struct weft_completion done;

	while (weft_poll(s->victim, &done, 1)) {
		struct iovec *iov = done.context;

		done.buf = done.buf ?: iov->iov_base;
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
	uint32_t op = take(in, 1), pos = s->ring->tail & ~(WEFT_LINE - 1U);

	switch (op % 6) {
	case 0:
		post(s, in);
		break;
	case 1:
		reap(s);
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
	struct scene s = { open_on(0, NULL), .rogue = open_on(0, NULL) };
	struct weft_ep *honest = open_on(0, NULL);
	struct input in = { data, size };

	check_path(s.rogue, s.victim);
	while (in.size && (s.ring = model_ring(weft_address(s.rogue),
					       weft_address(s.victim))))
		act(&s, &in);
	/* A receive that has half of a message waits for its sender. */
	weft_close(s.rogue);
	reap(&s);
	for (int i = 0; i < s.posted; i++)
		weft_cancel(s.victim, &s.buffers[i]);
	reap(&s);
	CHECK_EQ(s.completed, s.posted);
	check_path(honest, s.victim);
	weft_close(s.victim);
	weft_close(honest);
	CHECK_EQ(model_objects(), 0);
	return 0;
}
