// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each limit gives a clear refusal, and holds back nobody else. */
#include <sched.h>
#include <sys/resource.h>

#include "../harness/raw.h"
#include "../harness/test.h"

#define ENDPOINTS 6

FIXTURE(few_endpoints)
{
	long before;
};

FIXTURE_SETUP(few_endpoints)
{
	self->before = set_parameter("max_endpoints", ENDPOINTS);
}

FIXTURE_TEARDOWN_PARENT(few_endpoints)
{
	set_parameter("max_endpoints", self->before);
}

static void use_own_endpoint(struct peer *test)
{
	struct peer me;

	become_user(OTHER_USER, MIB);
	peer_sync(test);
	test->ep = open_ep(NULL);
	view_ep(&me, test->ep, test->ep);
	exchange(&me);
}

TEST_F(few_endpoints, for_each_user)
{
	struct weft_ep *eps[ENDPOINTS], *ep;
	struct weft_attr attr = {};
	struct peer other;

	peer_spawn(&other, 0, use_own_endpoint, 0);
	become_user(USER, MIB);
	for (int i = 0; i < ENDPOINTS; i++) {
		attr.share_rx = i % 2 ? eps[0] : NULL;
		eps[i] = open_ep(&attr);
	}
	EXPECT_EQ(-ENOSPC, weft_open(&ep, NULL));
	EXPECT_EQ(-ENOSPC, weft_open(&ep, &attr));
	peer_sync(&other);
	peer_join(&other);

	weft_close(eps[1]);
	weft_close(eps[2]);
	open_ep(NULL);
	open_ep(&attr);
}

TEST_F(few_endpoints, are_not_gained_by_a_user_namespace)
{
	struct weft_ep *ep;
	int status;

	become_user(USER, MIB);
	for (int i = 0; i < ENDPOINTS; i++)
		open_ep(NULL);
	/* Only a process with no other thread can enter a user namespace. */
	if (!fork())
		_exit(unshare(CLONE_NEWUSER) ? 1 : -weft_open(&ep, NULL));
	EXPECT_GT(wait(&status), 0);
	EXPECT_EQ(ENOSPC, WEXITSTATUS(status));
}

/* A closed context counts until it is freed, which an open must outwait. */
TEST_F(few_endpoints, can_be_closed_and_opened_at_the_limit)
{
	become_user(USER, MIB);
	for (int i = 1; i < ENDPOINTS; i++)
		open_ep(NULL);
	for (int i = 0; i < 20; i++)
		weft_close(open_ep(NULL));
}

/* Such a context has no endpoint, but still has its memory. */
TEST_F(few_endpoints, count_contexts_that_outlive_their_process)
{
	struct weft_setup setup = { .abi = WEFT_ABI_VERSION };
	int status;

	become_user(USER, MIB);
	for (int i = 0; i <= ENDPOINTS; i++) {
		int fd = open_device();

		if (!fork())
			_exit(-raw_ioctl(fd, WEFT_IOC_SETUP, &setup));
		EXPECT_GT(wait(&status), 0);
		EXPECT_EQ(i < ENDPOINTS ? 0 : ENOSPC, WEXITSTATUS(status));
		sleep_ms(20);
	}
}

/* Memory ends before WEFT_OPS_MAX does, and the refusal says so. */
TEST(operations)
{
	struct weft_ep *ep = open_ep(NULL);
	struct rlimit limit, low;
	uintptr_t posted = 0;
	static char byte;
	struct peer me;
	int err;

	view_ep(&me, ep, ep);
	exchange(&me);
	ASSERT_EQ(0, getrlimit(RLIMIT_DATA, &limit));
	low = limit;
	low.rlim_cur = read_number("/proc/self/status", "VmData:") * KIB +
		       64 * MIB;
	ASSERT_EQ(0, setrlimit(RLIMIT_DATA, &low));
	while (!(err = weft_recv(ep, me.id, &byte, 1, ~posted, (void *)posted)))
		posted++;
	ASSERT_EQ(-ENOMEM, err);
	ASSERT_EQ(-ENOMEM, weft_send(ep, me.id, &byte, 1, 0, NULL));
	ASSERT_EQ(0, setrlimit(RLIMIT_DATA, &limit));
	ASSERT_GT(posted, 64 * MIB / 256);
	ASSERT_EQ(0, weft_cancel(ep, NULL));
	await_status(ep, -ECANCELED);
	exchange(&me);
	weft_close(ep);
}

TEST(peers)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_address addr;
	struct peer me;
	weft_peer_t id;

	view_ep(&me, ep, ep);
	memcpy(&addr, &me.addr, sizeof(addr));
	addr.node++;
	for (addr.id = 1; addr.id < WEFT_PEERS_MAX; addr.id++)
		CHECK_EQ(weft_peer_add(ep, (void *)&addr, &id), 0);
	ASSERT_EQ(-ENOSPC, weft_peer_add(ep, (void *)&addr, &id));
	exchange(&me);
	ASSERT_EQ(0, weft_peer_remove(ep, 1234));
	ASSERT_EQ(0, weft_peer_add(ep, (void *)&addr, &id));
	ASSERT_EQ(1234, id);
	weft_close(ep);
}

TEST(descriptors)
{
	int before = count_descriptors(), ret;
	struct rlimit limit, low;
	struct weft_ep *ep;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
	low = (struct rlimit){ 0, limit.rlim_max };
	do {
		ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &low));
		ret = weft_open(&ep, NULL);
		ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
		if (!ret)
			weft_close(ep);
		ASSERT_EQ(before, count_descriptors());
		low.rlim_cur++;
	} while (ret == -EMFILE);
	ASSERT_EQ(0, ret);
}

/* A server that outlives many clients keeps nothing of them. */
TEST(peers_that_come_and_go)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer client;
	long mapped = 0;

	for (int i = 0; i < 40; i++) {
		peer_start(&client, ep, 0, exchange, 0);
		ASSERT_EQ(0, client.id);
		exchange(&client);
		peer_join(&client);
		ASSERT_EQ(0, weft_peer_remove(ep, client.id));
		check_quiet(ep);
		if (i == 4)
			mapped = read_number("/proc/self/status", "RssFile:");
	}
	ASSERT_LT(read_number("/proc/self/status", "RssFile:"), mapped + 512);
	weft_close(ep);
}

TEST_HARNESS_MAIN
