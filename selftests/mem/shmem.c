// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Shared segments: who may map one, its limits, and when it is freed. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <weft/shmem.h>

#include "../harness/cgroup.h"
#include "../harness/raw.h"
#include "../harness/test.h"

ON_BOTH_LINKS(segment);

#define SIZE (3 * PAGE + 5)
#define MEMLOCK (8 * MIB)

static void *create_filled(struct peer *other, size_t size)
{
	uint64_t key;
	void *addr;

	CHECK_EQ(weft_shmem_create(other->ep, size, &addr, &key), 0);
	check_zero(addr, size);
	pattern_fill(addr, size, 1);
	peer_tell(other, key);
	return addr;
}

static int try_attach(struct peer *creator, uint64_t key, size_t size)
{
	void *addr;
	int err = weft_shmem_attach(creator->ep, creator->id, key, size, &addr);

	if (!err)
		weft_shmem_detach(creator->ep, addr, size);
	return err;
}

static void offer_and_withdraw(struct peer *test)
{
	void *addr = create_filled(test, SIZE);

	if (peer_hear(test))
		pattern_check(addr, SIZE, 2);
	weft_shmem_detach(test->ep, addr, SIZE);
	peer_sync(test);
}

TEST_F(segment, is_shared_on_one_node_until_withdrawn)
{
	struct peer *peer = START(offer_and_withdraw, 0);
	uint64_t key = peer_hear(peer);
	int descriptors = count_descriptors();
	void *addr;

	ASSERT_EQ(!variant->node, weft_peer_is_local(peer->ep, peer->id));
	ASSERT_FALSE(weft_peer_is_local(peer->ep, peer->id + 1));
	ASSERT_EQ(variant->node ? -EXDEV : 0, try_attach(peer, key, SIZE));
	if (variant->node) {
		peer_tell(peer, false);
		peer_sync(peer);
		return;
	}
	ASSERT_EQ(-EKEYREVOKED, try_attach(peer, key ^ 1, SIZE));
	ASSERT_EQ(-EKEYREVOKED, try_attach(peer, key ^ 1ULL << 63, SIZE));
	ASSERT_EQ(-ERANGE, try_attach(peer, key, SIZE + 1));
	ASSERT_EQ(-EINVAL, try_attach(peer, key, 0));
	ASSERT_EQ(0, weft_shmem_attach(peer->ep, peer->id, key, SIZE, &addr));
	ASSERT_EQ(descriptors, count_descriptors());
	pattern_check(addr, SIZE, 1);
	pattern_fill(addr, SIZE, 2);
	peer_tell(peer, true);
	peer_sync(peer);

	ASSERT_EQ(-EKEYREVOKED, try_attach(peer, key, SIZE));
	pattern_check(addr, SIZE, 2);
}

static void offer_as_other_user(struct peer *test)
{
	become_user(OTHER_USER, MEMLOCK);
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = test->arg }));
	create_filled(test, SIZE);
	peer_sync(test);
}

TEST(other_users_need_the_creators_consent)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer peer;

	for (int consent = 0; consent < 2; consent++) {
		peer_spawn(&peer, 0, offer_as_other_user,
			   consent ? WEFT_ANY_USER : 0);
		peer_meet(&peer, ep);
		ASSERT_EQ(consent ? 0 : -ECONNREFUSED,
			  try_attach(&peer, peer_hear(&peer), SIZE));
		peer_sync(&peer);
		peer_join(&peer);
	}
}

static uint64_t raw_create(struct raw *raw, uint64_t size)
{
	struct weft_shmem_create arg = { .size = size };

	CHECK_EQ(raw_ioctl(raw->fd, WEFT_IOC_SHMEM_CREATE, &arg), 0);
	return arg.key;
}

TEST(the_key_alone_gives_nothing)
{
	struct raw creator, other;
	struct weft_shmem_open arg;

	raw_open(&creator);
	raw_open(&other);
	arg = (struct weft_shmem_open){ other.addr, raw_create(&creator, 1),
					1 };
	ASSERT_EQ(-EKEYREVOKED, raw_ioctl(other.fd, WEFT_IOC_SHMEM_OPEN, &arg));
	ASSERT_EQ(-EKEYREVOKED,
		  raw_ioctl(other.fd, WEFT_IOC_SHMEM_WITHDRAW, &arg.key));
	arg.creator = creator.addr;
	arg.creator.secret[0] ^= 1;
	ASSERT_EQ(-ECONNREFUSED,
		  raw_ioctl(other.fd, WEFT_IOC_SHMEM_OPEN, &arg));
}

TEST(size_is_sealed)
{
	struct weft_shmem_open arg;
	struct raw raw;
	int fd;

	raw_open(&raw);
	arg = (struct weft_shmem_open){ raw.addr, raw_create(&raw, SIZE), 1 };
	fd = ioctl(raw.fd, WEFT_IOC_SHMEM_OPEN, &arg);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	ASSERT_EQ(F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW,
		  fcntl(fd, F_GET_SEALS));
	ASSERT_EQ(-1, ftruncate(fd, 0));
	ASSERT_EQ(EPERM, errno);
	ASSERT_EQ(-1, fallocate(fd, 0, 0, 2 * SIZE));
	ASSERT_EQ(EPERM, errno);
}

TEST(limits)
{
	struct weft_shmem_create arg = { .size = 1 };
	struct weft_ep *ep = open_ep(NULL);
	struct raw raw;
	uint64_t key;
	char *addr;

	ASSERT_EQ(-EINVAL, weft_shmem_create(ep, 0, (void **)&addr, &key));
	ASSERT_EQ(-EINVAL, weft_shmem_create(ep, WEFT_SHMEM_SIZE_MAX + 1,
					     (void **)&addr, &key));
	ASSERT_EQ(0, weft_shmem_create(ep, WEFT_SHMEM_SIZE_MAX, (void **)&addr,
				       &key));
	addr[WEFT_SHMEM_SIZE_MAX - 1] = 1;
	weft_close(ep);
	ASSERT_EQ(1, addr[WEFT_SHMEM_SIZE_MAX - 1]);
	weft_shmem_detach(NULL, addr, WEFT_SHMEM_SIZE_MAX);

	raw_open(&raw);
	for (unsigned int i = 0; i < WEFT_SHMEMS_MAX; i++)
		key = raw_create(&raw, 1);
	ASSERT_EQ(-ENOSPC, raw_ioctl(raw.fd, WEFT_IOC_SHMEM_CREATE, &arg));
	ASSERT_EQ(0, raw_ioctl(raw.fd, WEFT_IOC_SHMEM_WITHDRAW, &key));
	raw_create(&raw, 1);
}

static void offer_in_cgroup(struct peer *test)
{
	cgroup_join("shmem", 0);
	create_filled(test, test->arg);
}

static size_t charged_bytes(void)
{
	return cgroup_number("shmem", "memory.stat", "shmem ");
}

TEST(is_charged_to_the_job_and_freed_after_a_kill)
{
	const size_t size = 8 * MIB;
	struct peer peer;
	uint64_t key;
	void *addr;

	cgroup_create("shmem");
	peer_start(&peer, open_ep(NULL), 0, offer_in_cgroup, size);
	key = peer_hear(&peer);
	ASSERT_EQ(0, weft_shmem_attach(peer.ep, peer.id, key, size, &addr));
	AWAIT(charged_bytes() > size / 2);

	peer_kill(&peer);
	AWAIT(try_attach(&peer, key, size) == -ECONNRESET);
	pattern_check(addr, size, 1);
	weft_shmem_detach(peer.ep, addr, size);
	AWAIT(charged_bytes() < size / 2);
	cgroup_destroy("shmem");
}

CLUSTER_MAIN
