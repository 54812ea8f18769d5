// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A dma-buf whose lock, mapping or fence is held for as long as the test likes
 * stalls only its own job, which can still be frozen and killed.
 */
#include <signal.h>
#include <sys/pidfd.h>

#include "../rdma/fabric.h"
#include "../rma/target.h"
#include "../harness/cgroup.h"
#include "../harness/test.h"
#include "device.h"

#define JOB "stuck_dmabuf"
/* For a job to reach a wait that gives no sign of it. */
#define SETTLE_MS 200

/* The test exports it, and the job takes a copy of the descriptor. */
static struct device_buffer buffer;

FIXTURE(stuck)
{
	struct peer job, partner;
};

FIXTURE_SETUP(stuck)
{
	NEED_NODE(1);
	NEED_ATTACHABLE_NIC();
	buffer = device_export(EXPORTER_MOVING, LARGE);
	cgroup_create(JOB);
	device_use_nics(false);
	write_text(ATTACH, "1");
}

FIXTURE_TEARDOWN(stuck)
{
	device_use_nics(false);
	exporter(EXPORTER_RESUME, 0);
	exporter(EXPORTER_SIGNAL, 0);
	cgroup_destroy(JOB);
	device_close(&buffer);
	AWAIT(!exporter_counts().live);
}

static void job_open(struct peer *test, uint32_t flags)
{
	cgroup_join(JOB, 0);
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = flags }));
	exchange(test);
	buffer.fd = pidfd_getfd(pidfd_open(getppid(), 0), buffer.fd, 0);
	device_import(test->ep, &buffer);
}

/* The job parks when it is ready, and goes on once the exporter holds. */
static void start_and_hold(FIXTURE_DATA(stuck) * self, peer_fn *job,
			   peer_fn *partner, int node, unsigned long hold)
{
	peer_spawn(&self->job, 0, job, 0);
	peer_spawn(&self->partner, node, partner, 0);
	peers_introduce(&self->job, &self->partner);
	peer_await_parked(&self->job);
	exporter(EXPORTER_MOVE, buffer.fd);
	exporter(hold, buffer.fd);
	if (hold == EXPORTER_HOLD_LOCK)
		AWAIT(exporter_counts().stalled);
	peer_unpark(&self->job);
	if (hold == EXPORTER_HOLD_MAPS)
		AWAIT(exporter_counts().stalled);
	else
		sleep_ms(SETTLE_MS);
}

static void send_for_ever(struct peer *test)
{
	job_open(test, 0);
	peer_park(test);
	send_from(test, buffer.buf, LARGE, 1);
	fail("the send did not wait");
}

static void await_death(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	exchange(test);
	post_recv(test, LARGE, 1);
	await_status(test->ep, -ECONNRESET);
}

static void return_twice(struct peer *test)
{
	for (int i = 0; i < 2; i++) {
		recv_one(test, LARGE, 1);
		send_one(test, LARGE, 2);
	}
}

/* Open an endpoint, use another dma-buf, lose every connection, and go on. */
static void work_beside(void)
{
	struct device_buffer own;
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 1, return_twice, 0);
	own = device_alloc(peer.ep, EXPORTER_RAM, LARGE);
	for (int i = 0; i < 2; i++) {
		if (i)
			write_text(BREAK_FILE, "255");
		pattern_fill(own.bytes, LARGE, 1);
		send_from(&peer, own.buf, LARGE, 1);
		recv_into(&peer, own.buf, LARGE, 2);
		pattern_check(own.bytes, LARGE, 2);
	}
	CHECK_LE(4 * LARGE, counter(peer.ep, "dmabuf.bytes_direct"));
	device_free(peer.ep, &own);
	peer_join(&peer);
	weft_close(peer.ep);
}

static void kill_job(FIXTURE_DATA(stuck) * self)
{
	cgroup_set(JOB, "cgroup.kill", "1");
	peer_join(&self->partner);
	AWAIT(!cgroup_number(JOB, "cgroup.events", "populated"));
	peer_kill(&self->job);
}

static void hold_then_kill(FIXTURE_DATA(stuck) * self, unsigned long hold)
{
	/* With node 0 it is copied, and with node 1 the NIC sends it. */
	for (int node = 0; node < 2; node++) {
		start_and_hold(self, send_for_ever, await_death, node, hold);
		if (node)
			work_beside();
		kill_job(self);
		exporter(EXPORTER_RESUME, 0);
		exporter(EXPORTER_SIGNAL, 0);
		AWAIT(!exporter_counts().stalled && !exporter_counts().pinned);
	}
}

TEST_F(stuck, reservation_lock)
{
	hold_then_kill(self, EXPORTER_HOLD_LOCK);
}

TEST_F(stuck, mapping_after_a_move)
{
	device_use_nics(true);
	hold_then_kill(self, EXPORTER_HOLD_MAPS);
}

TEST_F(stuck, fence)
{
	hold_then_kill(self, EXPORTER_FENCE);
}

/* The first put stalls the worker, and the second is left for the exit. */
static void leave_puts(struct peer *test)
{
	job_open(test, WEFT_KERNEL_POLL);
	peer_park(test);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(weft_put(test->ep, test->id, buffer.buf, SMALL, 1, 0,
				  NULL),
			 0);
		sleep_ms(SETTLE_MS / 4);
	}
	pause();
}

TEST_F(stuck, puts_behind_a_fence_do_not_hide_a_death)
{
	start_and_hold(self, leave_puts, await_death, 1, EXPORTER_FENCE);
	kill_job(self);
}

static void ignore(int sig)
{
}

static void release_in_use(struct peer *test)
{
	job_open(test, 0);
	CHECK_SYS(sigaction(SIGUSR1,
			    &(struct sigaction){ .sa_handler = ignore }, NULL));
	recv_into(test, buffer.buf, SMALL, 1);
	peer_park(test);
	CHECK_EQ(weft_dmabuf_release(test->ep, buffer.buf), 0);
	peer_tell(test, 0);
	CHECK_EQ(weft_dmabuf_release(test->ep, buffer.buf), -EINVAL);
}

static void send_small(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	exchange(test);
	send_one(test, SMALL, 1);
}

static void freeze_then_resume(FIXTURE_DATA(stuck) * self)
{
	cgroup_freeze(JOB, true);
	cgroup_freeze(JOB, false);
	CHECK(!peer_has_told(&self->job));
	exporter(EXPORTER_RESUME, 0);
	exporter(EXPORTER_SIGNAL, 0);
	peer_hear(&self->job);
}

TEST_F(stuck, a_release_survives_a_signal_and_a_freeze)
{
	start_and_hold(self, release_in_use, send_small, 0, EXPORTER_HOLD_LOCK);
	CHECK_SYS(kill(self->job.pid, SIGUSR1));
	freeze_then_resume(self);
	ASSERT_EQ(0, exporter_counts().pinned);
	peer_join(&self->job);
	peer_join(&self->partner);
}

static void recv_small(struct peer *test)
{
	job_open(test, 0);
	peer_park(test);
	recv_into(test, buffer.buf, SMALL, 1);
	pattern_check(device_bytes(&buffer), SMALL, 1);
	peer_tell(test, 0);
}

TEST_F(stuck, a_small_receive_behind_a_fence_can_be_frozen)
{
	start_and_hold(self, recv_small, send_small, 0, EXPORTER_FENCE);
	freeze_then_resume(self);
	peer_join(&self->job);
	peer_join(&self->partner);
}

CLUSTER_MAIN
