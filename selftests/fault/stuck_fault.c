// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A job whose buffer's page fault never returns.  It can be killed, its peer
 * then hears of it, and until then that peer is not stuck with it.
 */
#include "../rma/target.h"
#include "../harness/cgroup.h"
#include "../harness/test.h"
#include "stuck_memory.h"

#define SIZE (2 * MIB)

/* What the job does with its stuck buffer. */
enum use {
	SENDS,
	RECEIVES,
	EXPOSES,
	GETS,
};

/* What its peer does once the test says so. */
enum next {
	AWAITS_THE_DEATH,
	CLOSES,
	DEREGISTERS,
};

FIXTURE(stuck)
{
	struct stuck memory;
	struct peer job;
	struct peer other;
};

FIXTURE_VARIANT(stuck)
{
	enum stuck_kind kind;
	int node;
};

FIXTURE_VARIANT_ADD(stuck, userfaultfd_local){ STUCK_USERFAULTFD, 0 };
FIXTURE_VARIANT_ADD(stuck, userfaultfd_remote){ STUCK_USERFAULTFD, 1 };
FIXTURE_VARIANT_ADD(stuck, fuse_local){ STUCK_FUSE, 0 };
FIXTURE_VARIANT_ADD(stuck, fuse_remote){ STUCK_FUSE, 1 };

FIXTURE_SETUP(stuck)
{
	NEED_NODE(variant->node);
	if (!stuck_is_available(variant->kind))
		SKIP(return, "this kernel has no FUSE");
}

FIXTURE_TEARDOWN(stuck)
{
}

static void use_stuck_buffer(struct peer *test)
{
	struct weft_ep *ep;
	void *buf;

	cgroup_join("stuck", 0);
	ep = open_ep(NULL);
	peer_meet(test, ep);
	exchange(test);
	buf = stuck_map(test, SIZE);
	if (test->arg == SENDS)
		CHECK_EQ(weft_send(ep, test->id, buf, SIZE, 1, NULL), 0);
	else if (test->arg == RECEIVES)
		CHECK_EQ(weft_recv(ep, test->id, buf, SIZE, 1, NULL), 0);
	else if (test->arg == EXPOSES)
		expose(test, buf, SIZE, ALL_RIGHTS);
	else
		CHECK_EQ(weft_get(ep, test->id, buf, SIZE, peer_hear(test), 0,
				  NULL),
			 0);
	peer_park(test);
}

/* A large message within the process needs its worker and its pins. */
static void send_to_self(struct weft_ep *ep)
{
	struct peer self;

	view_ep(&self, ep, ep);
	post_recv(&self, SIZE, 2);
	post_send(&self, SIZE, 2);
	finish(ep, 2);
}

static void face_stuck_buffer(struct peer *test)
{
	struct weft_ep *ep = open_ep(NULL);
	void *buf = map_pages(SIZE);
	uint64_t key = 0;

	peer_meet(test, ep);
	exchange(test);
	pattern_fill(buf, SIZE, 1);
	if (test->arg == SENDS)
		CHECK_EQ(weft_recv(ep, test->id, buf, SIZE, 1, NULL), 0);
	else if (test->arg == RECEIVES)
		CHECK_EQ(weft_send(ep, test->id, buf, SIZE, 1, NULL), 0);
	else if (test->arg == EXPOSES)
		CHECK_EQ(weft_put(ep, test->id, buf, SMALL, peer_hear(test), 0,
				  NULL),
			 0);
	else
		key = expose(test, buf, SIZE, ALL_RIGHTS);
	peer_sync_polling(test);
	send_to_self(ep);
	peer_sync(test);

	switch (peer_hear(test)) {
	case AWAITS_THE_DEATH:
		await_status(ep, -ECONNRESET);
		break;
	case DEREGISTERS:
		peer_sync(test);
		CHECK_EQ(weft_deregister(ep, key), 0);
		break;
	}
}

/* On return the job is in its fault, and its peer has shown that it works. */
static void get_stuck(FIXTURE_DATA(stuck) * self,
		      const FIXTURE_VARIANT(stuck) * variant, enum use use)
{
	cgroup_create("stuck");
	peer_spawn(&self->job, 0, use_stuck_buffer, use);
	peer_spawn(&self->other, variant->node, face_stuck_buffer, use);
	peers_introduce(&self->job, &self->other);
	stuck_serve(&self->memory, variant->kind, &self->job);
	if (use == EXPOSES)
		peer_tell(&self->other, peer_hear(&self->job));
	if (use == GETS)
		peer_tell(&self->job, peer_hear(&self->other));
	stuck_await_fault(&self->memory);
	peer_sync(&self->other);
	peer_sync(&self->other);
}

static void kill_job(FIXTURE_DATA(stuck) * self)
{
	cgroup_destroy("stuck");
	peer_kill(&self->job);
}

static void check_clean(FIXTURE_DATA(stuck) * self)
{
	on_every_node(await_nothing_left, 0);
	stuck_end(&self->memory);
}

static void check_death(FIXTURE_DATA(stuck) * self,
			const FIXTURE_VARIANT(stuck) * variant, enum use use)
{
	get_stuck(self, variant, use);
	peer_tell(&self->other, AWAITS_THE_DEATH);
	kill_job(self);
	peer_join(&self->other);
	check_clean(self);
}

TEST_F(stuck, a_sender_dies_and_its_peer_hears)
{
	check_death(self, variant, SENDS);
}

TEST_F(stuck, a_receiver_dies_and_its_peer_hears)
{
	check_death(self, variant, RECEIVES);
}

TEST_F(stuck, a_target_dies_and_its_peer_hears)
{
	check_death(self, variant, EXPOSES);
}

TEST_F(stuck, the_peer_can_close)
{
	for (enum use use = SENDS; use <= GETS; use++) {
		get_stuck(self, variant, use);
		peer_tell(&self->other, CLOSES);
		peer_join(&self->other);
		kill_job(self);
		check_clean(self);
	}
}

/* The job's get keeps the peer's region in use. */
TEST_F(stuck, a_peer_that_waits_to_deregister_can_freeze)
{
	get_stuck(self, variant, GETS);
	peer_tell(&self->other, DEREGISTERS);
	peer_sync(&self->other);
	for (int i = 0; i < 3; i++) {
		sleep_ms(20);
		/* A stop takes the freezer's way out, and works on any node. */
		peer_stop(&self->other);
		peer_continue(&self->other);
	}
	kill_job(self);
	peer_join(&self->other);
	check_clean(self);
}

CLUSTER_MAIN
