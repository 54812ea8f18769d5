// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bad arguments to the library get an error, and harm nothing. */
#include "../harness/test.h"
#include "uapi/weft.h"

FIXTURE(arguments)
{
	struct peer me;
	char buf[WEFT_INJECT_MAX + 1];
	struct iovec iov[WEFT_IOV_MAX + 1];
	struct weft_msg msg;
};

FIXTURE_SETUP(arguments)
{
	struct weft_ep *ep = open_ep(NULL);

	view_ep(&self->me, ep, ep);
	for (int i = 0; i < ARRAY_SIZE(self->iov); i++)
		self->iov[i] = (struct iovec){ self->buf, 1 };
	self->msg = (struct weft_msg){ .iov = self->iov,
				       .iov_count = 1,
				       .peer = self->me.id };
}

FIXTURE_TEARDOWN(arguments)
{
	check_quiet(self->me.ep);
	exchange(&self->me);
	EXPECT_EQ(0, counter(self->me.ep, "unexpected.bytes"));
	weft_close(self->me.ep);
}

static void check_both(struct peer *me, struct weft_msg msg, int error)
{
	CHECK_EQ(weft_sendmsg(me->ep, &msg, 0), error);
	CHECK_EQ(weft_recvmsg(me->ep, &msg, 0), error);
}

TEST_F(arguments, unknown_flags)
{
	const uint32_t send = WEFT_UNTAGGED | WEFT_DATA | WEFT_INJECT |
			      WEFT_DELIVERY | WEFT_NOWAIT | WEFT_MORE |
			      WEFT_SILENT | WEFT_FENCE | WEFT_COMPRESS |
			      WEFT_TRANSMIT | WEFT_PRIVATE | WEFT_BUFFERED;
	const uint32_t recv = WEFT_UNTAGGED | WEFT_SILENT | WEFT_MULTI |
			      WEFT_ORDERED;
	struct weft_ep *ep = self->me.ep;
	struct weft_completion info;

	for (uint32_t flag = 1; flag; flag <<= 1) {
		if (!(flag & send))
			ASSERT_EQ(-EINVAL, weft_sendmsg(ep, &self->msg, flag));
		if (!(flag & recv))
			ASSERT_EQ(-EINVAL, weft_recvmsg(ep, &self->msg, flag));
		ASSERT_EQ(flag == WEFT_UNTAGGED ? -ENOMSG : -EINVAL,
			  weft_peek(ep, &self->msg, flag, &info, NULL));
	}
}

TEST_F(arguments, unknown_peers)
{
	static const weft_peer_t ids[] = { 1, WEFT_PEERS_MAX,
					   WEFT_ANY_PEER - 1 };
	struct weft_ep *ep = self->me.ep;
	struct weft_completion info;

	for (int i = 0; i < ARRAY_SIZE(ids); i++) {
		self->msg.peer = ids[i];
		check_both(&self->me, self->msg, -EINVAL);
		ASSERT_EQ(-EINVAL, weft_send(ep, ids[i], "", 1, 0, NULL));
		ASSERT_EQ(-EINVAL, weft_inject(ep, ids[i], "", 1, 0));
		ASSERT_EQ(-EINVAL,
			  weft_recv(ep, ids[i], self->buf, 1, 0, NULL));
		ASSERT_EQ(-EINVAL, weft_peek(ep, &self->msg, 0, &info, NULL));
		ASSERT_EQ(-EINVAL, weft_peer_remove(ep, ids[i]));
	}
	ASSERT_EQ(-EINVAL, weft_send(ep, WEFT_ANY_PEER, "", 1, 0, NULL));
	ASSERT_EQ(-EINVAL, weft_peer_remove(ep, WEFT_ANY_PEER));
}

TEST_F(arguments, null_buffers)
{
	struct weft_ep *ep = self->me.ep;
	weft_peer_t id = self->me.id;

	ASSERT_EQ(-EFAULT, weft_send(ep, id, NULL, SMALL, 0, NULL));
	ASSERT_EQ(-EFAULT, weft_send(ep, id, NULL, LARGE, 0, NULL));
	ASSERT_EQ(-EFAULT, weft_inject(ep, id, NULL, SMALL, 0));
	ASSERT_EQ(-EFAULT, weft_recv(ep, id, NULL, SMALL, 0, NULL));
	self->iov[1].iov_base = NULL;
	self->msg.iov_count = 2;
	check_both(&self->me, self->msg, -EFAULT);
	self->msg.iov = NULL;
	check_both(&self->me, self->msg, -EFAULT);
}

TEST_F(arguments, bad_vectors)
{
	self->msg.iov_count = WEFT_IOV_MAX + 1;
	check_both(&self->me, self->msg, -EINVAL);
	self->msg.iov_count = 2;
	ASSERT_EQ(-EINVAL, weft_recvmsg(self->me.ep, &self->msg, WEFT_MULTI));
	self->iov[0].iov_len = SIZE_MAX;
	check_both(&self->me, self->msg, -EINVAL);
}

TEST_F(arguments, inject_too_long)
{
	self->iov[0].iov_len = sizeof(self->buf);
	ASSERT_EQ(-EMSGSIZE, weft_inject(self->me.ep, self->me.id, self->buf,
					 sizeof(self->buf), 0));
	ASSERT_EQ(-EMSGSIZE,
		  weft_sendmsg(self->me.ep, &self->msg, WEFT_INJECT));
}

TEST_F(arguments, refused_claim_is_not_used_up)
{
	struct weft_ep *ep = self->me.ep;
	struct weft_claim *claim;

	send_one(&self->me, 1, 7);
	await_peek(&self->me, 7, &claim);
	ASSERT_EQ(-EINVAL, weft_recv_claim(ep, claim, &self->msg, WEFT_MULTI));
	self->iov[0].iov_base = NULL;
	ASSERT_EQ(-EFAULT, weft_recv_claim(ep, claim, &self->msg, 0));
	self->iov[0].iov_base = self->buf;
	ASSERT_EQ(0, weft_recv_claim(ep, claim, &self->msg, 0));
	ASSERT_EQ(1, finish(ep, 1).len);
}

TEST_F(arguments, addresses)
{
	struct weft_addr addr = {};
	weft_peer_t id;

	ASSERT_EQ(-EINVAL, weft_peer_add(self->me.ep, &addr, &id));
	memset(&addr, 0xff, sizeof(addr));
	ASSERT_EQ(-EINVAL, weft_peer_add(self->me.ep, &addr, &id));
	addr = self->me.addr;
	memset(addr.bytes + offsetof(struct weft_address, id), 0, 8);
	ASSERT_EQ(-EINVAL, weft_peer_add(self->me.ep, &addr, &id));

	ASSERT_EQ(0, weft_peer_add(self->me.ep, &self->me.addr, &id));
	ASSERT_EQ(0, id);
}

TEST_F(arguments, attributes)
{
	struct weft_ep *other = open_ep(NULL), *ep;
	const struct weft_attr bad[] = {
		{ .flags = 1U << 31 },
		{ .unexpected_max = 256 * KIB - 1 },
		{ .unexpected_max = 2 * GIB + 1 },
		{ .reserved[0] = 1 },
		{ .reserved[2] = 1 },
		{ .share_cq = other, .share_rx = self->me.ep },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		ASSERT_EQ(-EINVAL, weft_open(&ep, &bad[i]))
		TH_LOG("attributes %d", i);
	}
	weft_close(open_ep(&(struct weft_attr){ .unexpected_max = 2 * GIB }));
	weft_close(other);
	weft_close(NULL);
}

TEST_F(arguments, counter_names)
{
	const char *name;
	uint64_t value;
	int count = 0;

	for (; (name = weft_counter_name(count)); count++) {
		ASSERT_EQ(0, weft_counter(self->me.ep, name, &value));
		ASSERT_EQ(0, weft_counter(NULL, name, &value));
	}
	ASSERT_GT(count, 20);
	ASSERT_EQ(-ENOENT, weft_counter(self->me.ep, "local", &value));
	ASSERT_EQ(-ENOENT, weft_counter(NULL, "", &value));
}

TEST(errors_are_explained_in_the_terms_of_weft)
{
	static const int errors[] = {
		ENODEV,	      EACCES,	    EPROTO,	  ENOSPC,
		ENOKEY,	      EKEYREJECTED, EHOSTUNREACH, ETIMEDOUT,
		ECONNREFUSED, ECONNRESET,   EREMOTEIO,	  EBADMSG,
		EMSGSIZE,     ENOBUFS,	    EDESTADDRREQ,
	};

	for (int i = 0; i < ARRAY_SIZE(errors); i++)
		EXPECT_STRNE(strerror(errors[i]), weft_strerror(-errors[i]));
	EXPECT_NE(NULL, weft_strerror(0));
	EXPECT_NE(NULL, weft_strerror(INT32_MIN));
	EXPECT_NE(NULL, weft_strerror(12345));
}

TEST_HARNESS_MAIN
