// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the provider's sends and receives do, and how they are reported. */
#include "selftests/harness/test.h"
#include "side.h"

#define BIG (300 * KIB)

static char buffers[2][BIG];
static char *const out = buffers[0], *const in = buffers[1];
static struct side a, b;

FIXTURE(twins){};

FIXTURE_VARIANT(twins)
{
	struct wishes wishes;
};

FIXTURE_VARIANT_ADD(twins, unlocked){ { .av_type = FI_AV_TABLE } };
FIXTURE_VARIANT_ADD(twins, locked){ { .av_type = FI_AV_MAP,
				      .threading = FI_THREAD_SAFE } };

FIXTURE_SETUP(twins)
{
	open_twins(&a, &b, &variant->wishes);
	pattern_fill(out, BIG, 1);
}

static void close_twins(void)
{
	side_close(&a);
	side_close(&b);
}

FIXTURE_TEARDOWN(twins)
{
	close_twins();
}

TEST_F(twins, entries_describe_the_message)
{
	for (size_t len = 1; len <= BIG; len *= 512) {
		struct fi_cq_tagged_entry entry;
		fi_addr_t source;

		OK(fi_trecv(b.ep, in, BIG, NULL, b.other, ~0ULL, 0xff, in));
		OK(fi_tsenddata(a.ep, out, len, NULL, 1ULL << 63, a.other,
				~1ULL, out));
		entry = next_success(&b, &source);
		EXPECT_EQ(in, entry.op_context);
		EXPECT_EQ(FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA, entry.flags);
		EXPECT_EQ(len, entry.len);
		EXPECT_EQ(~1ULL, entry.tag);
		EXPECT_EQ(1ULL << 63, entry.data);
		EXPECT_EQ(b.other, source);
		pattern_check(in, len, 1);
		entry = next_success(&a, NULL);
		EXPECT_EQ(out, entry.op_context);
		EXPECT_EQ(FI_TAGGED | FI_SEND, entry.flags);
	}
}

TEST_F(twins, untagged_vectors_match_apart)
{
	struct iovec from[] = { { out, 3 }, { out + 3, 9000 } };
	struct iovec to[] = { { in, 5000 }, { in + 5000, 5000 } };
	struct fi_cq_tagged_entry entry;

	OK(fi_trecv(b.ep, in, BIG, NULL, FI_ADDR_UNSPEC, 0, ~0ULL, NULL));
	OK(fi_recvv(b.ep, to, NULL, 2, FI_ADDR_UNSPEC, in));
	OK(fi_sendv(a.ep, from, NULL, 2, a.other, out));
	entry = next_success(&b, NULL);
	EXPECT_EQ(in, entry.op_context);
	EXPECT_EQ(FI_MSG | FI_RECV, entry.flags);
	EXPECT_EQ(9003, entry.len);
	pattern_check(in, 9003, 1);
	expect(&a, out);
}

TEST_F(twins, an_error_keeps_its_place_among_successes)
{
	struct fi_cq_tagged_entry entries[4];
	struct fi_cq_err_entry error;

	for (int i = 1; i <= 3; i++) {
		OK(fi_trecv(b.ep, in, i == 2 ? 4 : 8, NULL, b.other, i, 0,
			    CONTEXT(i)));
		POST(&a, fi_tinjectdata(a.ep, out, 8, 70 + i, a.other, i));
	}
	EXPECT_EQ(1, fi_cq_read(b.cq, entries, 4));
	EXPECT_EQ(CONTEXT(1), entries[0].op_context);
	error = next_error(&b);
	EXPECT_EQ(CONTEXT(2), error.op_context);
	EXPECT_EQ(FI_ETRUNC, error.err);
	EXPECT_EQ(4, error.len);
	EXPECT_EQ(4, error.olen);
	EXPECT_EQ(72, error.data);
	EXPECT_EQ(-FI_EAGAIN, fi_cq_readerr(b.cq, &error, 0));
	expect(&b, CONTEXT(3));
	expect_nothing(&a);
}

TEST_F(twins, cancel)
{
	struct fi_cq_err_entry error;

	OK(fi_trecv(b.ep, in, BIG, NULL, b.other, 1, 0, in));
	OK(fi_cancel(&b.ep->fid, in));
	error = next_error(&b);
	EXPECT_EQ(in, error.op_context);
	EXPECT_EQ(FI_ECANCELED, error.err);
	EXPECT_EQ(FI_TAGGED | FI_RECV, error.flags);
	OK(fi_cancel(&b.ep->fid, in));
	expect_nothing(&b);
}

TEST_F(twins, cancelling_too_late_leaves_the_completion)
{
	for (size_t len = 8; len <= BIG; len *= BIG / 8) {
		OK(fi_trecv(b.ep, in, BIG, NULL, b.other, 1, 0, in));
		OK(fi_tsend(a.ep, out, len, NULL, a.other, 1, out));
		OK(fi_cancel(&a.ep->fid, out));
		expect(&a, out);
		fi_cq_read(b.cq, NULL, 0);
		OK(fi_cancel(&b.ep->fid, in));
		expect(&b, in);
		pattern_check(in, len, 1);
	}
}

TEST_F(twins, peek_claim_and_discard)
{
	struct iovec iov = { in, BIG };
	struct fi_context first, second;
	struct fi_msg_tagged msg = { .addr = b.other, .context = &first };

	OK(fi_trecvmsg(b.ep, &msg, FI_PEEK));
	EXPECT_EQ(FI_ENOMSG, next_error(&b).err);
	for (int i = 0; i < 3; i++)
		OK(fi_tsend(a.ep, out, BIG - i, NULL, a.other, 0, out));
	expect_nothing(&b);

	OK(fi_trecvmsg(b.ep, &msg, FI_PEEK));
	EXPECT_EQ(BIG, next_success(&b, NULL).len);
	OK(fi_trecvmsg(b.ep, &msg, FI_PEEK | FI_CLAIM));
	EXPECT_EQ(BIG, next_success(&b, NULL).len);
	msg.context = &second;
	OK(fi_trecvmsg(b.ep, &msg, FI_PEEK | FI_DISCARD));
	EXPECT_EQ(BIG - 1, next_success(&b, NULL).len);
	OK(fi_trecvmsg(b.ep, &msg, FI_PEEK | FI_CLAIM));
	EXPECT_EQ(BIG - 2, next_success(&b, NULL).len);
	OK(fi_trecvmsg(b.ep, &msg, FI_CLAIM | FI_DISCARD));
	expect(&b, &second);

	msg = (struct fi_msg_tagged){ &iov, .iov_count = 1, .context = &first };
	OK(fi_trecvmsg(b.ep, &msg, FI_CLAIM));
	expect(&b, &first);
	pattern_check(in, BIG, 1);
	EXPECT_EQ(-FI_EINVAL, fi_trecvmsg(b.ep, &msg, FI_CLAIM));
	for (int i = 0; i < 3; i++)
		expect(&a, out);
}

TEST_F(twins, a_multi_receive_buffer_fills_and_is_released)
{
	struct iovec iov = { in, 1000 };
	struct fi_msg msg = { &iov, NULL, 1, FI_ADDR_UNSPEC, in, 0 };
	struct fi_cq_tagged_entry entry;
	size_t min_free = 300;

	OK(fi_setopt(&b.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
		     &min_free, sizeof(min_free)));
	OK(fi_recvmsg(b.ep, &msg, FI_MULTI_RECV));
	for (int i = 0; i < 3; i++) {
		POST(&a, fi_inject(a.ep, out, 256, a.other));
		entry = next_success(&b, NULL);
		EXPECT_EQ(FI_MSG | FI_RECV, entry.flags);
		ASSERT_EQ(in + 256 * i, entry.buf);
		pattern_check(entry.buf, 256, 1);
	}
	entry = next_success(&b, NULL);
	EXPECT_EQ(FI_MULTI_RECV, entry.flags);
	EXPECT_EQ(in, entry.op_context);
}

TEST_F(twins, delivery_completion_waits_for_the_receive)
{
	struct iovec iov = { out, 8 };
	struct fi_msg msg = { &iov, NULL, 1, a.other, out, 0 };

	OK(fi_sendmsg(a.ep, &msg, FI_DELIVERY_COMPLETE));
	expect_nothing(&a);
	OK(fi_recv(b.ep, in, 8, NULL, b.other, in));
	expect(&a, out);
	pattern_check(in, 8, 1);
}

TEST_F(twins, a_receive_takes_a_completion_level)
{
	struct iovec iov = { in, 8 };
	struct fi_msg msg = { &iov, NULL, 1, b.other, in, 0 };

	OK(fi_recvmsg(b.ep, &msg, FI_TRANSMIT_COMPLETE));
	POST(&a, fi_inject(a.ep, out, 8, a.other));
	expect(&b, in);
	pattern_check(in, 8, 1);
}

TEST_F(twins, sends_are_taken_when_injects_are_not)
{
	int injected = 0;
	ssize_t ret;

	while (!(ret = fi_tinject(a.ep, out, 4000, a.other, injected)))
		injected++;
	ASSERT_EQ(-FI_EAGAIN, ret);
	for (int i = 0; i < 300; i++)
		OK(fi_tsend(a.ep, out, 4000, NULL, a.other, injected + i, out));
	for (int i = 0; i < injected + 300; i++) {
		OK(fi_trecv(b.ep, in, 4000, NULL, b.other, 0, ~0ULL, in));
		ASSERT_EQ(i, next_success(&b, NULL).tag);
	}
	for (int i = 0; i < 300; i++)
		expect(&a, out);
}

TEST_F(twins, a_stranger_has_no_source_until_it_is_inserted)
{
	fi_addr_t source;
	struct side c;

	side_open(&c, NULL);
	c.other = insert_name(c.av, b.ep);
	for (int i = 0; i < 2; i++)
		POST(&c, fi_inject(c.ep, NULL, 0, c.other));
	OK(fi_recv(b.ep, NULL, 0, NULL, b.other, CONTEXT(1)));
	OK(fi_recv(b.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, CONTEXT(2)));
	EXPECT_EQ(CONTEXT(2), next_success(&b, &source).op_context);
	EXPECT_EQ(FI_ADDR_NOTAVAIL, source);

	/* Now weft's numbers are not the vector's. */
	EXPECT_EQ(1, insert_name(b.av, b.ep));
	EXPECT_EQ(2, insert_name(b.av, c.ep));
	OK(fi_recv(b.ep, NULL, 0, NULL, 2, CONTEXT(3)));
	EXPECT_EQ(CONTEXT(3), next_success(&b, &source).op_context);
	EXPECT_EQ(2, source);
	side_close(&c);
}

/* fi_loopback of fabtests sends to itself in this way. */
TEST_F(twins, src_addr_names_the_endpoint_in_its_own_domain)
{
	fi_addr_t own, source;

	ASSERT_EQ(1, fi_av_insert(a.av, a.info->src_addr, 1, &own, 0, NULL));
	OK(fi_recv(a.ep, in, 8, NULL, own, in));
	POST(&a, fi_inject(a.ep, out, 8, own));
	EXPECT_EQ(in, next_success(&a, &source).op_context);
	EXPECT_EQ(own, source);
	pattern_check(in, 8, 1);

	EXPECT_EQ(0, fi_av_insert(a.av, b.info->src_addr, 1, &own, 0, NULL));
	EXPECT_EQ(FI_ADDR_NOTAVAIL, own);
}

TEST(the_source_is_ignored_without_directed_receives)
{
	open_twins(&a, &b, &(struct wishes){ .caps = FI_MSG });
	OK(fi_recv(b.ep, NULL, 0, NULL, 12345, in));
	POST(&a, fi_inject(a.ep, NULL, 0, a.other));
	expect(&b, in);
	close_twins();
}

TEST(a_short_format_writes_no_more_than_its_entries)
{
	struct fi_cq_entry entries[8] = {};

	open_twins(&a, &b, &(struct wishes){ .format = FI_CQ_FORMAT_CONTEXT });
	for (int i = 1; i <= 2; i++) {
		OK(fi_recv(b.ep, in, 8, NULL, b.other, CONTEXT(i)));
		POST(&a, fi_inject(a.ep, out, 8, a.other));
	}
	EXPECT_EQ(2, fi_cq_read(b.cq, entries, 2));
	EXPECT_EQ(CONTEXT(2), entries[1].op_context);
	check_zero(entries + 2, 6 * sizeof(*entries));
	close_twins();
}

TEST(selective_completion_and_counters)
{
	struct iovec iov = { out, 8 };
	struct fi_msg msg = { &iov, NULL, 1, 0, out, 0 };
	uint64_t flags = FI_TRANSMIT | FI_COMPLETION;

	open_twins(&a, &b,
		   &(struct wishes){ .bind_flags = FI_SELECTIVE_COMPLETION,
				     .counters = true });
	OK(fi_send(a.ep, out, 8, NULL, a.other, NULL));
	POST(&a, fi_inject(a.ep, out, 8, a.other));
	OK(fi_sendmsg(a.ep, &msg, FI_COMPLETION));
	OK(fi_control(&a.ep->fid, FI_SETOPSFLAG, &flags));
	OK(fi_send(a.ep, out, 8, NULL, a.other, CONTEXT(4)));
	OK(fi_cntr_wait(a.sent, 4, hang_ms()));
	expect(&a, out);
	expect(&a, CONTEXT(4));
	expect_nothing(&a);

	for (int i = 0; i < 4; i++)
		OK(fi_recv(b.ep, in, i == 3 ? 1 : 8, NULL, b.other, in));
	EXPECT_EQ(-FI_EAVAIL, fi_cntr_wait(b.received, 4, hang_ms()));
	EXPECT_EQ(3, fi_cntr_read(b.received));
	EXPECT_EQ(1, fi_cntr_readerr(b.received));
	EXPECT_EQ(FI_ETRUNC, next_error(&b).err);
	expect_nothing(&b);
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 4, 1));
	close_twins();
}

static void count_a_failure(void)
{
	OK(fi_recv(b.ep, in, 8, NULL, b.other, in));
	OK(fi_cancel(&b.ep->fid, in));
	fi_cq_read(b.cq, NULL, 0);
}

TEST(a_known_error_does_not_end_a_wait)
{
	open_twins(&a, &b, &(struct wishes){ .counters = true });
	OK(fi_cntr_adderr(b.received, 1));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 1, 1));
	EXPECT_EQ(1, fi_cntr_readerr(b.received));
	OK(fi_cntr_seterr(b.received, 0));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 1, 1));

	count_a_failure();
	EXPECT_EQ(FI_ECANCELED, next_error(&b).err);
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 1, 1));
	count_a_failure();
	EXPECT_EQ(2, fi_cntr_readerr(b.received));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 1, 1));

	/* Nothing has told the program of this one. */
	count_a_failure();
	EXPECT_EQ(-FI_EAVAIL, fi_cntr_wait(b.received, 1, hang_ms()));
	EXPECT_EQ(-FI_ETIMEDOUT, fi_cntr_wait(b.received, 1, 1));
	close_twins();
}

static struct fid_ep *add_endpoint(struct side *side, struct fid_ep *srx,
				   struct fid_cq *rx_cq, int enabled)
{
	struct fid_ep *ep;

	side->info->ep_attr->rx_ctx_cnt = srx ? FI_SHARED_CONTEXT : 1;
	OK(fi_endpoint(side->domain, side->info, &ep, NULL));
	if (srx)
		OK(fi_ep_bind(ep, &srx->fid, 0));
	OK(fi_ep_bind(ep, &side->av->fid, 0));
	OK(fi_ep_bind(ep, &side->cq->fid, FI_TRANSMIT));
	OK(fi_ep_bind(ep, &rx_cq->fid, FI_RECV));
	CHECK_EQ(fi_enable(ep), enabled);
	return ep;
}

TEST(each_queue_gets_its_own_entries)
{
	struct fi_cq_attr attr = { .format = FI_CQ_FORMAT_TAGGED };
	struct side second = {};

	side_open(&a, NULL);
	OK(fi_cq_open(a.domain, &attr, &second.cq, NULL));
	second.ep = add_endpoint(&a, NULL, second.cq, 0);
	a.other = insert_name(a.av, second.ep);
	for (int i = 1; i <= 200; i++) {
		OK(fi_recv(second.ep, NULL, 0, NULL, FI_ADDR_UNSPEC,
			   CONTEXT(i)));
		OK(fi_send(a.ep, NULL, 0, NULL, a.other, CONTEXT(-i)));
		expect(&a, CONTEXT(-i));
	}
	for (int i = 1; i <= 200; i++)
		expect(&second, CONTEXT(i));

	/* The first endpoint goes, with a receive that is not reported. */
	OK(fi_recv(a.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
	OK(fi_close(&a.ep->fid));
	a.ep = NULL;
	OK(fi_recv(second.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, in));
	POST(&a, fi_inject(second.ep, NULL, 0, a.other));
	expect(&second, in);
	expect_nothing(&a);
	OK(fi_close(&second.ep->fid));
	OK(fi_close(&second.cq->fid));
	side_close(&a);
}

TEST(endpoints_share_a_receive_context)
{
	struct fid_ep *srx, *eps[3];
	struct fid_cq *other_cq;
	fi_addr_t source;

	side_open(&a, NULL);
	side_prepare(&b, NULL);
	OK(fi_srx_context(b.domain, b.info->rx_attr, &srx, NULL));
	b.other = insert_name(b.av, a.ep);
	for (int i = 0; i < 2; i++) {
		OK(fi_trecv(srx, in, BIG, NULL, FI_ADDR_UNSPEC, 5, 0,
			    CONTEXT(i)));
		eps[i] = add_endpoint(&b, srx, b.cq, 0);
	}
	for (int i = 0; i < 2; i++) {
		POST(&a,
		     fi_tinject(a.ep, out, 8, insert_name(a.av, eps[!i]), 5));
		EXPECT_EQ(CONTEXT(i), next_success(&b, &source).op_context);
		EXPECT_EQ(b.other, source);
	}
	OK(fi_recv(a.ep, NULL, 0, NULL, 0, in));
	POST(&b, fi_inject(eps[1], NULL, 0, b.other));
	expect(&a, in);

	OK(fi_cq_open(b.domain, &(struct fi_cq_attr){}, &other_cq, NULL));
	eps[2] = add_endpoint(&b, srx, other_cq, -FI_EINVAL);
	EXPECT_EQ(-FI_EBUSY, fi_close(&srx->fid));
	for (int i = 0; i < 3; i++)
		OK(fi_close(&eps[i]->fid));
	OK(fi_close(&srx->fid));
	OK(fi_close(&other_cq->fid));
	close_twins();
}

OFI_MAIN
