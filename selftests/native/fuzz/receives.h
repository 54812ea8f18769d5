/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A fuzzer's receives.  Each must complete once, and stay in its buffer. */
#ifndef WEFT_FUZZ_RECEIVES_H
#define WEFT_FUZZ_RECEIVES_H

#include "../../harness/packer.h"
#include "../endpoints.h"
#include "input.h"

#define MAX_RECEIVES 32

struct receives {
	struct weft_ep *ep;
	struct iovec buffers[MAX_RECEIVES];
	struct test_packer unpackers[MAX_RECEIVES];
	int posted;
	int completed;
};

static inline void receives_post(struct receives *r, struct input *in,
				 size_t max_len)
{
	struct iovec *iov = &r->buffers[r->posted];
	struct weft_msg msg = { iov, 1, .ignore = take(in, 1), .context = iov };
	uint32_t kind = take(in, 1) % 3;
	struct weft_packer *packer;

	if (r->posted == MAX_RECEIVES)
		return;
	iov->iov_len = 1 + take(in, 2) % max_len;
	iov->iov_base = malloc(iov->iov_len);
	packer = packer_init(&r->unpackers[r->posted++], iov->iov_base,
			     iov->iov_len);
	if (kind == 2)
		CHECK(!weft_recv_packed(r->ep, NULL, &msg, packer, 0));
	else
		CHECK(!weft_recvmsg(r->ep, &msg, kind ? WEFT_MULTI : 0));
}

/* The endpoint's other operations have no context. */
static inline void receives_reap(struct receives *r)
{
	struct weft_completion done;

	while (weft_poll(r->ep, &done, 1)) {
		struct iovec *iov = done.context;

		if (!iov)
			continue;
		done.buf = done.buf ?: iov->iov_base;
		CHECK(iov->iov_base && done.buf >= iov->iov_base);
		CHECK(done.buf + done.len <= iov->iov_base + iov->iov_len);
		if (done.flags & WEFT_MULTI && !(done.flags & WEFT_RELEASED))
			continue;
		free(iov->iov_base);
		iov->iov_base = NULL;
		r->completed++;
	}
}

/* Close the sender first: a receive with half of a message waits for it. */
static inline void receives_end(struct receives *r)
{
	receives_reap(r);
	for (int i = 0; i < r->posted; i++)
		weft_cancel(r->ep, &r->buffers[i]);
	receives_reap(r);
	CHECK_EQ(r->completed, r->posted);
}

#endif /* WEFT_FUZZ_RECEIVES_H */
