// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/coll.h>
#include <weft/rma.h>

#include "check.h"
#include "mixed.h"
#include "pattern.h"

#define MAX_LEN (40 * KIB)
#define TERMS (MAX_LEN / sizeof(uint64_t))
#define TAG_KEY 1
#define MAX_RANGES 37
/* Holds a whole page of up to 16 KiB. */
#define SPARE (32 * KIB)

enum label {
	KEY = 1,
	PUT,
	GET,
	GET_LIST,
	ADD,
	JOIN,
	SUM
};

struct mixed {
	struct peer *peer;
	struct weft_group *group;
	uint64_t key, adds, sums, allowed;
	bool accessing, summing;
	struct {
		uint64_t word;
		char bytes[MAX_LEN];
		char unused[SPARE];
	} region;
	char buf[MAX_LEN];
	uint64_t terms[TERMS];
};

/* Small and large in turn */
static size_t length(uint64_t round)
{
	return 1 + round * 7919 % (round % 4 ? 200 : MAX_LEN - 1);
}

static int access_peer(struct mixed *m, enum label label)
{
	struct iovec iov = { m->buf, length(m->adds) };
	struct weft_rma rma = { .iov = &iov,
				.iov_count = label != ADD,
				.peer = m->peer->id,
				.key = m->key,
				.offset = label == ADD ? 0 : sizeof(uint64_t),
				.data = 1,
				.label = label,
				.size = sizeof(uint64_t) };

	if (label == ADD)
		return weft_rmamsg(m->peer->ep, &rma, WEFT_ATOMIC);
	pattern_fill(m->buf, iov.iov_len, label == PUT ? m->adds : ~0ULL);
	return weft_rmamsg(m->peer->ep, &rma,
			   label == PUT ? WEFT_PUT : WEFT_GET);
}

/* The last put's bytes again, in ranges that run backwards and cannot merge. */
static int get_list(struct mixed *m)
{
	struct weft_rma rma = { .peer = m->peer->id, .label = GET_LIST };
	size_t len = length(m->adds), count = 1 + m->adds % MAX_RANGES;
	struct weft_range ranges[MAX_RANGES];
	struct weft_range_list *list;
	int err;

	for (size_t i = 0; i < count; i++) {
		size_t from = len * i / count, to = len * (i + 1) / count;

		ranges[count - 1 - i] =
			(struct weft_range){ m->buf + from, m->key,
					     sizeof(uint64_t) + from,
					     to - from };
	}
	pattern_fill(m->buf, len, ~0ULL);
	CHECK_EQ(weft_range_list_create(&list, ranges, count), 0);
	err = weft_rma_list(m->peer->ep, list, &rma, WEFT_GET);
	weft_range_list_free(list);
	return err;
}

static int sum(struct mixed *m)
{
	struct weft_coll coll = { WEFT_ALLREDUCE,  WEFT_UINT64,
				  WEFT_SUM,	   .count = length(m->sums) / 8,
				  .out = m->terms, .label = SUM };

	for (size_t i = 0; i < coll.count; i++)
		m->terms[i] = m->sums + i;
	return weft_collective(m->group, &coll, 0);
}

/* Start the next round of each chain that is at rest, if that is allowed. */
static int mixed_go_on(struct mixed *m)
{
	int err = 0;

	if (!m->accessing && m->adds < m->allowed) {
		m->accessing = true;
		err = access_peer(m, PUT);
	}
	if (!err && !m->summing && m->sums < m->allowed) {
		m->summing = true;
		err = sum(m);
	}
	return err;
}

int mixed_step(struct mixed *m, const struct weft_completion *done)
{
	switch (done->label) {
	case PUT:
		return access_peer(m, GET);
	case GET:
		pattern_check(m->buf, length(m->adds), m->adds);
		return get_list(m);
	case GET_LIST:
		pattern_check(m->buf, length(m->adds), m->adds);
		return access_peer(m, ADD);
	case ADD:
		CHECK_EQ(done->data, m->adds++);
		break;
	case SUM:
		for (size_t i = 0; i < length(m->sums) / 8; i++)
			CHECK_EQ(m->terms[i], 2 * (m->sums + i));
		m->sums++;
		break;
	}
	if (done->label == KEY || done->label == ADD)
		m->accessing = false;
	else
		m->summing = false;
	return mixed_go_on(m);
}

int mixed_allow_round(struct mixed *m)
{
	m->allowed++;
	return mixed_go_on(m);
}

bool mixed_has_ended(const struct mixed *m)
{
	return m->adds == m->allowed && m->sums == m->allowed;
}

void mixed_revoke(struct mixed *m)
{
	size_t page = getpagesize();
	char *at = m->region.unused + -(uintptr_t)m->region.unused % page;

	CHECK_SYS(madvise(at, page, MADV_DONTNEED));
}

int mixed_start(struct peer *peer, struct mixed **out)
{
	const struct weft_addr *own = weft_address(peer->ep);
	bool first = memcmp(own, &peer->addr, sizeof(*own)) < 0;
	struct mixed *m = calloc(1, sizeof(*m));
	struct iovec iov = { &m->key, sizeof(m->key) };
	struct weft_msg msg = { &iov, 1, peer->id, TAG_KEY, .label = KEY };
	weft_peer_t members[2];

	*out = m;
	m->peer = peer;
	/* The chains begin with the key and the join. */
	m->accessing = true;
	m->summing = true;
	members[first] = peer->id;
	CHECK_EQ(weft_peer_add(peer->ep, own, &members[!first]), 0);
	CHECK_EQ(weft_register(peer->ep, &m->region, sizeof(m->region),
			       WEFT_GET | WEFT_PUT | WEFT_ATOMIC, &m->key),
		 0);
	return weft_sendmsg(peer->ep, &msg, WEFT_INJECT | WEFT_SILENT) ?:
		       weft_recvmsg(peer->ep, &msg, 0)		       ?:
		       weft_group_join(
			       peer->ep, &(struct weft_set){ members, 2 },
			       &(struct weft_group_attr){ .label = JOIN },
			       &m->group, NULL);
}
