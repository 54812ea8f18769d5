// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The limits and the failures of real NICs, as the strict device has them. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../harness/raw.h"
#include "../harness/test.h"
#include "fabric.h"

#define STRICT "/sys/kernel/debug/strict-rxe0/"
#define RXE_PARAMETERS "/sys/module/rdma_rxe/parameters/"

static long statistic(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), STRICT "%s", name);
	return read_number(path, "");
}

static const char *const refitted[] = { "/tmp/refitted0", "/tmp/refitted1" };

/* Replace @node's device.  @max_mr may be 0, for the family's. */
static void fit_nic(int node, const char *family, int max_mr)
{
	shell("rsh node%d sh -c 'cd " RXE_PARAMETERS " && "
	      "rdma link delete rxe0 && echo %s >nic && echo %d >max_mr && "
	      "rdma link add rxe0 type rxe netdev eth0'",
	      node, family, max_mr);
	CHECK_SYS(close(creat(refitted[node], 0600)));
}

/*
 * Never in the process of the test that has just run: after a lane it has the
 * device open, and removing a software device waits for that to end.
 */
static void restore_nics(void)
{
	for (int node = 0; node < 2; node++) {
		if (access(refitted[node], F_OK))
			continue;
		fit_nic(node, getenv("WEFT_TEST_NIC"), 0);
		CHECK_SYS(unlink(refitted[node]));
	}
}

FIXTURE(nics)
{
	struct peer peer;
};

FIXTURE_SETUP(nics)
{
	NEED_NODE(1);
	if (!getenv("WEFT_TEST_NIC") || access(STRICT, F_OK))
		SKIP(return, "the cluster has no strict device");
	restore_nics();
	allow_lanes(false);
}

FIXTURE_TEARDOWN(nics)
{
	allow_lanes(true);
	if (_metadata->exit_code)
		write_text(STRICT "hold_mrs", "0");
	else if (self->peer.pid)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(struct peer *peer, peer_fn *fn)
{
	peer_start(peer, open_ep(NULL), 1, fn, 0);
	return peer;
}

static void rounds_between(struct peer *peer, const char *here,
			   const char *there)
{
	fit_nic(0, here, 0);
	fit_nic(1, there, 0);
	whole_round(start(peer, follow_rounds));
	no_more_rounds(peer);
}

TEST_F(nics, no_shared_queue_here_and_short_regions_there)
{
	rounds_between(&self->peer, "e810", "cxgb4");
	EXPECT_EQ(statistic("srqs"), 0);
}

TEST_F(nics, few_scatter_entries_and_a_shared_queue_below_its_limit)
{
	rounds_between(&self->peer, "bnxt", "hfi1");
	EXPECT_EQ(statistic("srqs"), 1);
}

#define HUGE_PAGE (2 * MIB)

/* In one huge page if there is any, and on no page's edge at either end. */
static void *unaligned_buffer(void)
{
	void *buf = aligned_alloc(HUGE_PAGE, HUGE_PAGE);

	madvise(buf, HUGE_PAGE, MADV_HUGEPAGE);
	memset(buf, 0, HUGE_PAGE);
	return buf + 100;
}

#define UNALIGNED_LEN (HUGE_PAGE - 300)

static void send_records(struct peer *test)
{
	struct iovec iov = { unaligned_buffer(), UNALIGNED_LEN };
	struct weft_msg msg = { .peer = test->id, .iov = &iov, .iov_count = 1 };

	exchange(test);
	fill_records(iov.iov_base, iov.iov_len, 8);
	CHECK_EQ(weft_sendmsg(test->ep, &msg, test->arg), 0);
	await_status(test->ep, 0);
}

static void check_records(const void *buf)
{
	void *right = malloc(UNALIGNED_LEN);

	fill_records(right, UNALIGNED_LEN, 8);
	CHECK(!memcmp(buf, right, UNALIGNED_LEN));
	free(right);
}

TEST_F(nics, huge_pages_at_odd_addresses)
{
	struct peer *peer = start(&self->peer, send_records);
	void *buf = unaligned_buffer();

	exchange(peer);
	recv_into(peer, buf, UNALIGNED_LEN, 0);
	check_records(buf);
	EXPECT_EQ(counter(peer->ep, "rdma.bytes_copied"), 0);
}

/* Fragments that were pinned for one device are too long for the next. */
TEST_F(nics, a_transfer_moves_to_a_device_with_shorter_regions)
{
	struct peer *peer = &self->peer;
	void *buf = unaligned_buffer();

	fit_nic(0, "mlx5", 0);
	peer_start(peer, open_ep(NULL), 1, send_records, WEFT_COMPRESS);
	exchange(peer);
	await_peek(peer, 0, NULL);
	peer_stop(peer);
	CHECK_EQ(weft_recv(peer->ep, peer->id, buf, UNALIGNED_LEN, 0, NULL), 0);
	AWAIT(counter(peer->ep, "pinned.bytes") >= MIB / 4);
	fit_nic(0, "cxgb4", 0);
	peer_continue(peer);
	await_status(peer->ep, 0);
	check_records(buf);
}

TEST_F(nics, most_of_a_few_regions_are_left_to_others)
{
	long before;

	fit_nic(0, "bnxt", 16);
	AWAIT(rail(0).flags & WEFT_RAIL_LISTENING);
	before = statistic("mrs") - device_number("regions");
	large_all_to_all(start(&self->peer, large_all_to_all));
	EXPECT_LE(statistic("mrs_peak") - before, 16 / 4);
}

TEST_F(nics, transfers_wait_when_the_device_refuses_regions)
{
	fit_nic(0, "bnxt", 0);
	whole_round(start(&self->peer, follow_rounds));
	write_text(STRICT "fail_alloc_mr", "1000000");
	whole_round(&self->peer);
	no_more_rounds(&self->peer);
	peer_join(&self->peer);
	weft_close(self->peer.ep);

	large_all_to_all(start(&self->peer, large_all_to_all));
	EXPECT_LT(statistic("fail_alloc_mr"), 1000000);
	write_text(STRICT "fail_alloc_mr", "0");
}

TEST_F(nics, nothing_waits_while_a_region_is_made)
{
	struct peer *peer = &self->peer;

	fit_nic(0, "bnxt", 0);
	AWAIT(statistic("mrs") >= 8);
	write_text(STRICT "hold_mrs", "1");
	whole_round(start(peer, follow_rounds));
	AWAIT(statistic("mrs_waiting"));
	whole_round(peer);
	write_text(STRICT "hold_mrs", "0");
	no_more_rounds(peer);
}

/* Cause @fault in the middle of a round, which must lose nothing. */
static void disturb_round(struct peer *peer, const char *file,
			  const char *fault)
{
	uint64_t reconnects = counter(NULL, "rdma.reconnects");

	round_begin(peer);
	await_traffic();
	write_text(file, fault);
	round_end(peer);
	AWAIT(counter(NULL, "rdma.reconnects") > reconnects);
}

/* The device has only rdma_cm's objects, the connections' and the pool's. */
static void await_no_leak(long other_mrs)
{
	AWAIT(statistic("qps") == 1 + rail(0).connections +
					  count_data_conns("in").conns +
					  count_data_conns("out").conns);
	AWAIT(!device_number("regions_used") &&
	      statistic("mrs") - device_number("regions") == other_mrs);
	/* One that has lost buffers lasts as long as its last connection. */
	AWAIT(statistic("srqs") <= 2);
	/* One for rdma_cm, and one for each CPU. */
	AWAIT(statistic("cqs") <= 1 + sysconf(_SC_NPROCESSORS_ONLN));
}

/* Returns how many of the device's regions are not the pool's. */
static long start_rounds(struct peer *peer)
{
	long others;

	whole_round(start(peer, follow_rounds));
	write_text(STRICT "hold_mrs", "1");
	sleep_ms(100);
	others = statistic("mrs") - device_number("regions");
	write_text(STRICT "hold_mrs", "0");
	return others;
}

TEST_F(nics, connections_come_and_go_and_leak_nothing)
{
	long others = start_rounds(&self->peer);
	long lost = statistic("receives_lost");

	for (int i = 0; i < 3; i++)
		disturb_round(&self->peer, i % 2 ? STRICT "event" : BREAK_FILE,
			      i % 2 ? "qp_fatal" : "1");
	await_no_leak(others);
	EXPECT_EQ(statistic("receives_lost"), lost);
	no_more_rounds(&self->peer);
}

TEST_F(nics, a_failed_completion_queue_is_replaced)
{
	long others = start_rounds(&self->peer);

	for (int i = 0; i < 3; i++)
		disturb_round(&self->peer, STRICT "event", "cq_err");
	await_no_leak(others);
	no_more_rounds(&self->peer);
}

TEST_F(nics, what_cannot_be_destroyed_is_tried_again)
{
	long others = start_rounds(&self->peer);

	write_text(STRICT "fail_destroy_qp", "1");
	write_text(STRICT "fail_dereg_mr", "1");
	while (statistic("fail_dereg_mr"))
		disturb_round(&self->peer, BREAK_FILE, "1");
	await_no_leak(others);
	EXPECT_EQ(statistic("fail_destroy_qp"), 0);
	no_more_rounds(&self->peer);
}

TEST_F(nics, a_port_goes_down_and_up)
{
	struct peer *peer = start(&self->peer, follow_rounds);

	round_begin(peer);
	await_traffic();
	write_text(STRICT "event", "port_err");
	sleep_ms(300);
	write_text(STRICT "event", "port_active");
	round_end(peer);
	no_more_rounds(peer);
}

/* Its driver then registers it anew. */
TEST_F(nics, a_device_fails_and_is_reset)
{
	struct peer *peer = start(&self->peer, follow_rounds);

	round_begin(peer);
	await_traffic();
	write_text(STRICT "event", "device_fatal");
	AWAIT(!rail(0).connections);
	fit_nic(0, getenv("WEFT_TEST_NIC"), 0);
	round_end(peer);
	no_more_rounds(peer);
}

/* One way, so that only acknowledgements of their own make room on the lane. */
#define STREAM 600

static void take_streams(struct peer *test)
{
	while (peer_hear(test)) {
		for (int i = 0; i < STREAM; i++) {
			post_recv(test, SMALL, 0);
			CHECK_EQ(finish(test->ep, 1).data, i);
			if (i % 40 == 39)
				peer_tell(test, true);
		}
	}
}

static void send_stream(struct peer *peer)
{
	peer_tell(peer, true);
	for (int i = 0; i < STREAM; i++) {
		post_numbered(peer, SMALL, 0, i);
		finish(peer->ep, 1);
		if (i % 40 == 39) {
			AWAIT(!weft_poll(peer->ep, NULL, 0) &&
			      peer_has_told(peer));
			peer_hear(peer);
		}
	}
}

static void stream_by_lane(struct peer *peer, const char *here,
			   const char *there)
{
	uint64_t since = now_ms();

	fit_nic(0, here, 0);
	fit_nic(1, there, 0);
	allow_lanes(true);
	start(peer, take_streams);
	while (counter(peer->ep, "lane.messages_sent") < STREAM / 2) {
		send_stream(peer);
		check_hang(since, "a lane");
	}
	peer_tell(peer, false);
}

#define NEED_LANES()                                                   \
	do {                                                           \
		if (dma_bounces())                                     \
			SKIP(return, "bounce buffers allow no lanes"); \
	} while (0)

TEST_F(nics, lanes_need_no_inline_data)
{
	NEED_LANES();
	stream_by_lane(&self->peer, "hfi1", "hfi1");
}

TEST_F(nics, lanes_need_no_shared_queue)
{
	NEED_LANES();
	stream_by_lane(&self->peer, "mlx5", "e810");
}

/* A program's registered memory is bounced once, and never synchronized. */
TEST_F(nics, no_lanes_behind_bounce_buffers)
{
	struct weft_lane_open arg = {};
	struct raw raw;

	if (!dma_bounces())
		SKIP(return, "the device has no bounce buffers");
	allow_lanes(true);
	exchange(start(&self->peer, exchange));
	raw_open(&raw);
	CHECK_EQ(raw_connect(&raw, &self->peer.addr), 0);
	raw_await(&raw, WEFT_EVENT_CREDIT);
	arg.channel = raw.channel;
	EXPECT_EQ(raw_ioctl(raw.fd, WEFT_IOC_LANE_OPEN, &arg), -EHOSTUNREACH);
}

#define NO_KERNEL_VERBS "its driver serves only programs, not the kernel"

TEST_F(nics, an_unusable_device_is_named_with_the_reason)
{
	fit_nic(0, "efa", 0);
	EXPECT_EQ(nr_rails(), 0);
	shell("weft info | grep -q '^rxe0  *" NO_KERNEL_VERBS "'");
	shell("weft info --json | grep -q '\"reason\": *\"" NO_KERNEL_VERBS
	      "\"'");
	shell("weft doctor | grep -q 'cannot use rxe0: " NO_KERNEL_VERBS "'");
	fit_nic(0, getenv("WEFT_TEST_NIC"), 0);
	shell("! weft info | grep -q '" NO_KERNEL_VERBS "'");
}

int main(int argc, char **argv)
{
	int status;

	peers_init(argc, argv);
	status = test_harness_run(argc, argv);
	restore_nics();
	return status;
}
