// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cgroup.h"
#include "check.h"
#include "message.h"
#include "mixed.h"
#include "process.h"
#include "stream.h"

#define DEPTH 4
#define MAX_LEN (320 * KIB)
#define MEMLOCK MIB
/* Messages that each side of a paced stream sends for one order */
#define BURST 6
/* In a peer's argument, above the user and the seed */
#define MIXED (1ULL << 63)
#define PACED (1ULL << 62)

enum order {
	ORDER_BURST,
	ORDER_CHECK,
	ORDER_REMAP,
	ORDER_FORK,
	ORDER_REVOKE,
	ORDER_END_AFTER_KILL,
	ORDER_END_AFTER_RESET
};

struct slot {
	char *buf;
	uint64_t number;
	bool send, stale, posted;
};

/**
 * struct side - one process's half of a stream
 * @peer: the test on its line, the other side on its endpoint
 * @slots: receives, then sends; each is posted again as soon as it may be
 * @next: number of the next receive, and of the next send
 * @allowed: how many messages each side may have sent
 * @received: messages verified
 * @mixed: its other traffic, or NULL
 * @error: the first
 */
struct side {
	struct peer *peer;
	struct slot slots[2 * DEPTH];
	uint64_t next[2];
	uint64_t allowed;
	uint64_t received;
	struct mixed *mixed;
	int error;
};

static size_t size_of(const struct side *side, uint64_t number)
{
	static const size_t limits[] = {
		64,	  64,	    64,	      64,      64,	64,
		2 * KIB,  2 * KIB,  2 * KIB,  2 * KIB, 2 * KIB, 2 * KIB,
		16 * KIB, 16 * KIB, 32 * KIB, MAX_LEN
	};
	uint64_t state = (side->peer->arg << 32) + number;
	uint64_t x = random_next(&state);

	return x / 16 % limits[x % 16];
}

static void post(struct side *side, struct slot *slot)
{
	struct weft_ep *ep = side->peer->ep;
	struct iovec iov = { slot->buf, MAX_LEN };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.peer = side->peer->id,
				.context = slot };

	slot->posted = !slot->send || side->next[true] < side->allowed;
	if (!slot->posted)
		return;
	if (slot->stale)
		CHECK_SYS(madvise(slot->buf, MAX_LEN, MADV_DONTNEED));
	slot->stale = false;
	slot->number = side->next[slot->send]++;
	if (!slot->send) {
		CHECK_EQ(weft_recvmsg(ep, &msg, 0), 0);
		return;
	}
	msg.data = slot->number;
	iov.iov_len = size_of(side, slot->number);
	pattern_fill_iov(&iov, 1, slot->number);
	side->error = weft_sendmsg(ep, &msg, WEFT_DATA);
}

static bool step(struct side *side, int timeout_ms)
{
	struct weft_completion done;
	struct slot *slot;

	if (!weft_wait(side->peer->ep, &done, 1, timeout_ms))
		return false;
	side->error = done.status;
	if (side->error)
		return true;
	if (done.label) {
		side->error = mixed_step(side->mixed, &done);
		return true;
	}
	slot = done.context;
	CHECK_EQ(done.len, size_of(side, slot->number));
	if (!slot->send) {
		CHECK_EQ(done.data, slot->number);
		pattern_check(slot->buf, done.len, slot->number);
		side->received++;
	}
	post(side, slot);
	return true;
}

static void burst(struct side *side)
{
	side->allowed += BURST;
	for (int i = 0; i < 2 * DEPTH && !side->error; i++)
		if (!side->slots[i].posted)
			post(side, &side->slots[i]);
	if (side->mixed && !side->error)
		side->error = mixed_allow_round(side->mixed);
}

static void await_traffic(struct side *side)
{
	uint64_t since = now_ms(), goal = side->received + 2 * DEPTH;

	burst(side);
	if (side->peer->arg & PACED)
		goal = side->allowed;
	for (; !side->error && side->received < goal; step(side, 10))
		check_hang(since, "the stream to move");
	for (; side->mixed && !side->error && !mixed_has_ended(side->mixed);
	     step(side, 10))
		check_hang(since, "accesses and allreduces to move");
	CHECK_EQ(side->error, 0);
}

static void await_order(struct side *side)
{
	struct weft_ep *ep = side->peer->ep;
	struct pollfd fds[] = { { side->peer->line, POLLIN, 0 },
				{ weft_fd(ep), POLLIN, 0 } };

	while (!side->error && !peer_has_told(side->peer))
		if (!step(side, 0) && !weft_arm(ep))
			poll(fds, 2, -1);
}

static void obey(struct side *side, enum order order)
{
	uint64_t since = now_ms();

	switch (order) {
	case ORDER_BURST:
		burst(side);
		return;
	case ORDER_CHECK:
		await_traffic(side);
		break;
	case ORDER_REMAP:
		for (int i = 0; i < 2 * DEPTH; i++)
			side->slots[i].stale = true;
		break;
	case ORDER_FORK:
		if (!fork())
			_exit(0);
		CHECK_SYS(wait(NULL));
		break;
	case ORDER_REVOKE:
		mixed_revoke(side->mixed);
		break;
	case ORDER_END_AFTER_KILL:
	case ORDER_END_AFTER_RESET:
		for (; !side->error; step(side, 10))
			check_hang(since, "the other side's death to show");
		/* A node's boot may take longer than the time-out. */
		if (order != ORDER_END_AFTER_RESET || side->error != -ETIMEDOUT)
			CHECK_EQ(side->error, -ECONNRESET);
		break;
	}
	peer_tell(side->peer, side->received);
}

static void run_side(struct peer *test)
{
	struct side side = { .peer = test };
	enum order order = ORDER_CHECK;

	become_user((test->arg & ~(MIXED | PACED)) >> 32, MEMLOCK);
	peer_meet(test, open_ep(NULL));
	side.allowed = test->arg & PACED ? 0 : INT64_MAX;
	for (int i = 0; i < 2 * DEPTH; i++) {
		side.slots[i].buf = map_pages(MAX_LEN);
		side.slots[i].send = i >= DEPTH;
	}
	if (test->arg & MIXED)
		side.error = mixed_start(test, &side.mixed);
	burst(&side);
	while (order < ORDER_END_AFTER_KILL) {
		await_order(&side);
		order = peer_hear(test);
		obey(&side, order);
	}
}

void stream_start(struct stream *stream)
{
	for (int i = 0; i < 2; i++) {
		peer_spawn(&stream->sides[i], stream->nodes[i], run_side,
			   stream->mixed * MIXED | stream->paced * PACED |
				   (uint64_t)stream->uid << 32 | stream->seed);
		if (stream->cgroup && !stream->nodes[i])
			cgroup_join(stream->cgroup, stream->sides[i].pid);
	}
	peers_introduce(&stream->sides[0], &stream->sides[1]);
}

static uint64_t give(struct stream *stream, int side, enum order order)
{
	peer_tell(&stream->sides[side], order);
	return peer_hear(&stream->sides[side]);
}

void stream_burst(struct stream *stream)
{
	for (int i = 0; i < 2; i++)
		peer_tell(&stream->sides[i], ORDER_BURST);
}

void stream_check_begin(struct stream *stream)
{
	for (int i = 0; i < 2; i++)
		peer_tell(&stream->sides[i], ORDER_CHECK);
}

void stream_check_end(struct stream *stream)
{
	stream->received = 0;
	for (int i = 0; i < 2; i++)
		stream->received += peer_hear(&stream->sides[i]);
}

void stream_check(struct stream *stream)
{
	stream_check_begin(stream);
	stream_check_end(stream);
}

void stream_remap(struct stream *stream, int side)
{
	give(stream, side, ORDER_REMAP);
}

void stream_fork(struct stream *stream, int side)
{
	give(stream, side, ORDER_FORK);
}

void stream_revoke(struct stream *stream, int side)
{
	give(stream, side, ORDER_REVOKE);
}

void stream_kill(struct stream *stream, int side)
{
	peer_kill(&stream->sides[side]);
	give(stream, !side, ORDER_END_AFTER_KILL);
	peer_join(&stream->sides[!side]);
}

void stream_end_after_reset(struct stream *stream, int side)
{
	peer_forget(&stream->sides[side]);
	if (stream->nodes[0] == stream->nodes[1]) {
		peer_forget(&stream->sides[!side]);
		return;
	}
	give(stream, !side, ORDER_END_AFTER_RESET);
	peer_join(&stream->sides[!side]);
}
