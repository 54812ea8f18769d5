// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>

#include "check.h"
#include "message.h"

#define EXCHANGE_TAG 0xe8c4a00

struct weft_ep *open_ep(const struct weft_attr *attr)
{
	struct weft_ep *ep;
	int ret = weft_open(&ep, attr);

	if (ret)
		fail("weft_open: %s", weft_strerror(ret));
	return ep;
}

void view_ep(struct peer *view, struct weft_ep *ep, struct weft_ep *other)
{
	*view = (struct peer){ .ep = ep, .addr = *weft_address(other) };
	CHECK_EQ(weft_peer_add(ep, &view->addr, &view->id), 0);
}

uint64_t counter(struct weft_ep *ep, const char *name)
{
	uint64_t value;

	CHECK_EQ(weft_counter(ep, name, &value), 0);
	return value;
}

struct weft_completion await(struct weft_ep *ep)
{
	struct weft_completion done;
	int count = weft_wait(ep, &done, 1, hang_ms());

	if (!count)
		fail("hung waiting for a completion");
	CHECK_EQ(count, 1);
	return done;
}

static void check_status(const struct weft_completion *done, int status)
{
	if (done->status != status)
		fail("a %s with tag %#lx ended with %d, not %d: %s",
		     done->flags & WEFT_SEND ? "send" : "receive", done->tag,
		     done->status, status, weft_strerror(done->status));
}

struct weft_completion await_status(struct weft_ep *ep, int status)
{
	struct weft_completion done = await(ep);

	check_status(&done, status);
	return done;
}

void check_quiet(struct weft_ep *ep)
{
	struct weft_completion done;

	if (weft_poll(ep, &done, 1))
		fail("a stray completion: flags %#x, tag %#lx, status %d",
		     done.flags, done.tag, done.status);
}

struct weft_completion await_peek(struct peer *peer, uint64_t tag,
				  struct weft_claim **claim)
{
	struct weft_msg msg = { .peer = peer->id, .tag = tag };
	struct weft_completion info;
	int ret;

	AWAIT((ret = weft_peek(peer->ep, &msg, 0, &info, claim)) != -ENOMSG);
	CHECK_EQ(ret, 0);
	return info;
}

static void *new_buffer(size_t len)
{
	void *buf = calloc(1, len ?: 1);

	CHECK(buf);
	return buf;
}

void *post_send(struct peer *peer, size_t len, uint64_t tag)
{
	void *buf = new_buffer(len);

	pattern_fill(buf, len, tag);
	CHECK_EQ(weft_send(peer->ep, peer->id, buf, len, tag, buf), 0);
	return buf;
}

void *post_recv(struct peer *peer, size_t len, uint64_t tag)
{
	void *buf = new_buffer(len);

	CHECK_EQ(weft_recv(peer->ep, peer->id, buf, len, tag, buf), 0);
	return buf;
}

static void aim(struct weft_msg *msg, struct peer *peer, struct iovec *iov)
{
	msg->iov = iov;
	msg->iov_count = 1;
	msg->peer = peer->id;
	msg->context = iov->iov_base;
}

void *post_sendmsg(struct peer *peer, size_t len, struct weft_msg msg,
		   uint32_t flags)
{
	struct iovec iov = { new_buffer(len), len };

	aim(&msg, peer, &iov);
	pattern_fill_iov(&iov, 1, msg.tag + (flags & WEFT_DATA ? msg.data : 0));
	CHECK_EQ(weft_sendmsg(peer->ep, &msg, flags), 0);
	return iov.iov_base;
}

void *post_recvmsg(struct peer *peer, size_t len, struct weft_msg msg,
		   uint32_t flags)
{
	struct iovec iov = { new_buffer(len), len };

	aim(&msg, peer, &iov);
	CHECK_EQ(weft_recvmsg(peer->ep, &msg, flags), 0);
	return iov.iov_base;
}

void *post_numbered(struct peer *peer, size_t len, uint64_t tag,
		    uint64_t number)
{
	struct weft_msg msg = { .tag = tag, .data = number };

	return post_sendmsg(peer, len, msg, WEFT_DATA);
}

void *post_recv_any(struct weft_ep *ep, size_t len, uint64_t tag)
{
	struct peer any = { .ep = ep, .id = WEFT_ANY_PEER };

	return post_recv(&any, len, tag);
}

void settle(const struct weft_completion *done)
{
	uint64_t data = done->flags & WEFT_DATA ? done->data : 0;

	check_status(done, 0);
	if (done->flags & WEFT_RECV) {
		CHECK_EQ(done->len, done->msg_len);
		pattern_check(done->buf, done->len, done->tag + data);
	}
	free(done->context);
}

struct weft_completion finish(struct weft_ep *ep, int count)
{
	struct weft_completion done = {};

	while (count--) {
		done = await(ep);
		settle(&done);
	}
	return done;
}

static void check_whole(struct weft_completion done, struct peer *peer,
			size_t len, uint32_t flags)
{
	CHECK_EQ(done.flags & (WEFT_SEND | WEFT_RECV), flags);
	CHECK_EQ(done.len, len);
	CHECK_EQ(done.peer, peer->id);
}

void send_one(struct peer *peer, size_t len, uint64_t tag)
{
	post_send(peer, len, tag);
	check_whole(finish(peer->ep, 1), peer, len, WEFT_SEND);
}

void recv_one(struct peer *peer, size_t len, uint64_t tag)
{
	post_recv(peer, len, tag);
	check_whole(finish(peer->ep, 1), peer, len, WEFT_RECV);
}

void send_from(struct peer *peer, const void *buf, size_t len, uint64_t tag)
{
	CHECK_EQ(weft_send(peer->ep, peer->id, buf, len, tag, NULL), 0);
	check_whole(await_status(peer->ep, 0), peer, len, WEFT_SEND);
}

void recv_into(struct peer *peer, void *buf, size_t len, uint64_t tag)
{
	CHECK_EQ(weft_recv(peer->ep, peer->id, buf, len, tag, NULL), 0);
	check_whole(await_status(peer->ep, 0), peer, len, WEFT_RECV);
}

int send_result(struct peer *peer)
{
	static char buf[LARGE];
	int ret = weft_send(peer->ep, peer->id, buf, sizeof(buf), 1, NULL);

	return ret ?: await(peer->ep).status;
}

void exchange(struct peer *peer)
{
	size_t bytes = 0;

	post_recv(peer, SMALL, EXCHANGE_TAG);
	post_recv(peer, LARGE, EXCHANGE_TAG + 1);
	post_send(peer, SMALL, EXCHANGE_TAG);
	post_send(peer, LARGE, EXCHANGE_TAG + 1);
	for (int i = 0; i < 4; i++)
		bytes += finish(peer->ep, 1).len;
	CHECK_EQ(bytes, 2 * (SMALL + LARGE));
}
