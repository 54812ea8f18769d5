// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>

#include "../harness/check.h"
#include "target.h"

uint64_t expose(struct peer *other, void *buf, size_t len, uint32_t rights)
{
	uint64_t key;

	CHECK_EQ(weft_register(other->ep, buf, len, rights, &key), 0);
	peer_tell(other, key);
	return key;
}

void expose_zeroes(struct peer *test)
{
	expose(test, map_pages(test->arg), test->arg, ALL_RIGHTS);
}

static int await_kind(struct peer *peer, uint32_t kind, size_t len, void *buf)
{
	struct weft_completion done = await(peer->ep);

	CHECK_EQ(done.flags, kind);
	CHECK(done.context == buf);
	CHECK_EQ(done.len, done.status ? 0 : len);
	return done.status;
}

int put_pattern(struct peer *peer, uint64_t key, uint64_t offset, size_t len,
		uint64_t seed)
{
	char *buf = malloc(len + 1);
	int status;

	pattern_fill(buf, len, seed);
	CHECK_EQ(weft_put(peer->ep, peer->id, buf, len, key, offset, buf), 0);
	status = await_kind(peer, WEFT_PUT, len, buf);
	free(buf);
	return status;
}

int get_pattern(struct peer *peer, uint64_t key, uint64_t offset, size_t len,
		uint64_t seed)
{
	char *buf = calloc(1, len + 1);
	int status;

	CHECK_EQ(weft_get(peer->ep, peer->id, buf, len, key, offset, buf), 0);
	status = await_kind(peer, WEFT_GET, len, buf);
	if (status)
		check_zero(buf, len);
	else
		pattern_check(buf, len, seed);
	CHECK_EQ(buf[len], 0);
	free(buf);
	return status;
}

int do_atomic(struct peer *peer, struct weft_rma rma, uint64_t *old)
{
	struct weft_completion done;

	rma.peer = peer->id;
	CHECK_EQ(weft_rmamsg(peer->ep, &rma, WEFT_ATOMIC), 0);
	done = await(peer->ep);
	CHECK_EQ(done.flags, WEFT_ATOMIC);
	if (old)
		*old = done.data;
	return done.status;
}
