// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may use weft, and who may send to whom. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "../harness/test.h"
#include "uapi/weft.h"

ON_BOTH_LINKS(access);

#define MEMLOCK (8 * MIB)

static void open_as(struct peer *peer, uid_t uid, uint32_t flags)
{
	become_user(uid, MEMLOCK);
	peer_meet(peer, open_ep(&(struct weft_attr){ .flags = flags }));
}

static void exchange_as_user(struct peer *peer)
{
	open_as(peer, USER, 0);
	exchange(peer);
}

/* The test may have no right to signal its peer, but it can still join it. */
TEST_F(access, ordinary_user)
{
	exchange_as_user(SPAWN(exchange_as_user, 0));
}

static void exchange_as_other_user(struct peer *test)
{
	open_as(test, OTHER_USER, WEFT_ANY_USER);
	exchange(test);
}

TEST_F(access, other_user_when_both_opt_in)
{
	struct peer *peer = SPAWN(exchange_as_other_user, 0);

	open_as(peer, USER, WEFT_ANY_USER);
	exchange(peer);
}

static void expect_nothing(struct peer *test)
{
	void *buf = post_recv_any(test->ep, LARGE, 1);

	peer_sync(test);
	peer_sync_polling(test);
	check_quiet(test->ep);
	check_zero(buf, LARGE);
	CHECK_EQ(counter(test->ep, "unexpected.messages"), 0);
}

static void check_refused(struct peer *peer)
{
	peer_sync(peer);
	weft_inject(peer->ep, peer->id, "", 1, 1);
	CHECK_EQ(send_result(peer), -ECONNREFUSED);
	peer_sync(peer);
}

static void expect_nothing_as_other_user(struct peer *test)
{
	open_as(test, OTHER_USER, 0);
	expect_nothing(test);
}

TEST_F(access, other_user_is_refused)
{
	struct peer *peer = SPAWN(expect_nothing_as_other_user, 0);

	open_as(peer, USER, WEFT_ANY_USER);
	check_refused(peer);
}

TEST_F(access, root_is_another_user_too)
{
	struct peer *peer = SPAWN(expect_nothing_as_other_user, 0);

	peer_meet(peer, open_ep(NULL));
	check_refused(peer);
}

static void serve_any_user(struct peer *test)
{
	open_as(test, OTHER_USER, WEFT_ANY_USER);
	post_recv_any(test->ep, LARGE, 1);
	finish(test->ep, 1);
	CHECK_EQ(send_result(test), -ECONNREFUSED);
	peer_sync(test);
}

TEST_F(access, opting_in_holds_in_one_direction)
{
	struct peer *peer = SPAWN(serve_any_user, 0);
	void *buf;

	open_as(peer, USER, 0);
	buf = post_recv_any(peer->ep, LARGE, 1);
	send_one(peer, LARGE, 1);
	peer_sync_polling(peer);
	check_zero(buf, LARGE);
}

static void spoil_secret(struct peer *peer)
{
	peer->addr.bytes[offsetof(struct weft_address, secret) + 15] ^= 0x80;
	CHECK_EQ(weft_peer_remove(peer->ep, peer->id), 0);
	CHECK_EQ(weft_peer_add(peer->ep, &peer->addr, &peer->id), 0);
}

TEST_F(access, wrong_secret_is_refused)
{
	struct peer *peer = START(expect_nothing, 0);

	spoil_secret(peer);
	check_refused(peer);
}

static void send_then_expect_nothing(struct peer *test)
{
	peer_sync(test);
	send_one(test, LARGE, 2);
	expect_nothing(test);
}

TEST_F(access, hearing_from_a_peer_gives_no_right_to_answer)
{
	struct peer *peer = START(send_then_expect_nothing, 0);

	ASSERT_EQ(0, weft_peer_remove(peer->ep, peer->id));
	peer_sync(peer);
	post_recv_any(peer->ep, LARGE, 2);
	peer->id = finish(peer->ep, 1).peer;
	ASSERT_EQ(-EDESTADDRREQ, send_result(peer));

	peer->addr.bytes[offsetof(struct weft_address, secret)] ^= 1;
	ASSERT_EQ(0, weft_peer_add(peer->ep, &peer->addr, &peer->id));
	check_refused(peer);
}

static void fill_shm(void)
{
	static const char page[PAGE];
	int fd;

	CHECK_SYS(
		mount("none", "/dev/shm", "tmpfs", 0, "size=16k,nr_inodes=2"));
	fd = creat("/dev/shm/full", 0600);
	while (write(fd, page, sizeof(page)) > 0)
		;
	CHECK_EQ(errno, ENOSPC);
	CHECK(creat("/dev/shm/more", 0600) < 0);
}

/* Returns in the first process of new user, PID, mount and IPC namespaces. */
static void enter_container(void)
{
	static const int forbidden[] = { SYS_ptrace, SYS_process_vm_readv,
					 SYS_process_vm_writev, -1 };
	int status;
	pid_t pid;

	CHECK_SYS(unshare(CLONE_NEWNS));
	fill_shm();
	become_user(USER, MEMLOCK);
	CHECK_SYS(unshare(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS |
			  CLONE_NEWIPC));
	forbid_syscalls(forbidden);
	pid = fork();
	CHECK_SYS(pid);
	if (pid) {
		CHECK_SYS(waitpid(pid, &status, 0));
		_exit(!!status);
	}
	CHECK_EQ(getpid(), 1);
}

static void run_contained(struct peer *test)
{
	bool sender = peer_hear(test);
	const char *path = test->arg ? "rdma.bytes_direct" :
				       "local.bytes_copied";
	uint64_t before;

	enter_container();
	before = counter(NULL, path);
	peer_meet(test, open_ep(NULL));
	(sender ? send_one : recv_one)(test, SMALL, 1);
	(sender ? send_one : recv_one)(test, 8 * MIB, 2);
	if (!sender)
		CHECK_EQ(counter(NULL, path) - before, 8 * MIB);
	peer_sync(test);
}

TEST_F(access, between_containers)
{
	struct peer *sender = SPAWN(run_contained, variant->node), receiver;

	peer_spawn(&receiver, 0, run_contained, variant->node);
	peer_tell(sender, true);
	peer_tell(&receiver, false);
	peers_introduce(sender, &receiver);
	peer_sync(&receiver);
	peer_sync(sender);
	peer_join(&receiver);
}

CLUSTER_MAIN
