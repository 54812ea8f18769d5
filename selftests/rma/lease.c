// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts and gets that the target's NIC does alone, and all that ends a lease. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "../harness/test.h"
#include "../rdma/fabric.h"
#include "target.h"

/* It starts inside a page, and takes two leases. */
#define SKEW 100
#define WIDE (MIB + 3 * PAGE)
#define NARROW (16 * PAGE)
#define REORDERED_GETS 10
#define NETEM_ON_NODE1 \
	"rsh node1 tc qdisc replace dev eth0 root handle 1: netem "

FIXTURE(lease)
{
	struct peer peer;
};

FIXTURE_SETUP(lease)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(lease)
{
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

#define START_TARGET(fn) \
	(peer_start(&self->peer, open_ep(NULL), 1, fn, 0), &self->peer)

static uint64_t leased(struct peer *peer)
{
	return counter(peer->ep, "rma.leased");
}

static bool gets_are_leased(void)
{
	return strcmp(rail(0).transport, "iWARP");
}

/* Put to the word at @offset until that takes a lease.  Returns how often. */
static int earn_lease(struct peer *peer, uint64_t key, uint64_t offset)
{
	uint64_t before = leased(peer), since = now_ms();
	int count;

	for (count = 0; leased(peer) == before; count++) {
		check_hang(since, "a lease");
		CHECK_EQ(put_pattern(peer, key, offset, SMALL, 1), 0);
	}
	return count;
}

/* One whose lease connection has broken would pause before it dials again. */
static struct peer new_channel(const struct peer *peer)
{
	struct peer own = *peer;

	own.ep = open_ep(NULL);
	CHECK_EQ(weft_peer_add(own.ep, &peer->addr, &own.id), 0);
	return own;
}

static void tell_bytes_received(struct peer *test)
{
	while (peer_hear(test))
		peer_tell(test, rail(0).bytes_received);
}

static void expose_wide(struct peer *test)
{
	char *buf = map_pages(WIDE + PAGE);

	expose(test, buf + SKEW, WIDE, WEFT_PUT | WEFT_GET);
	peer_sync(test);
	check_zero(buf, SKEW);
	pattern_check(buf + SKEW, WIDE, WIDE);
	check_zero(buf + SKEW + WIDE, PAGE - SKEW);
}

static void access_every_size(struct peer *peer, uint64_t key)
{
	static const size_t sizes[] = { 1, 4097, 8193, LARGE, WIDE };
	uint64_t before = leased(peer);
	bool gets = gets_are_leased();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i], offset = WIDE - len;

		CHECK_EQ(put_pattern(peer, key, offset, len, len), 0);
		if (gets)
			CHECK_EQ(get_pattern(peer, key, offset, len, len), 0);
	}
	CHECK_EQ(leased(peer) - before, ARRAY_SIZE(sizes) * (1 + gets));
}

TEST_F(lease, a_stopped_target_and_its_kernel_take_no_part)
{
	struct peer *peer = START_TARGET(expose_wide), admin;
	uint64_t key = peer_hear(peer), since = now_ms(), received;

	earn_lease(peer, key, 0);
	earn_lease(peer, key, WIDE - SMALL);
	peer_spawn(&admin, 1, tell_bytes_received, 0);
	peer_stop(peer);
	/* A ping or an acknowledgement may spoil a round. */
	do {
		check_hang(since, "a round with no packet for the target");
		peer_tell(&admin, true);
		received = peer_hear(&admin);
		access_every_size(peer, key);
		peer_tell(&admin, true);
	} while (peer_hear(&admin) != received);
	peer_tell(&admin, false);
	peer_join(&admin);
	peer_continue(peer);

	ASSERT_EQ(-ERANGE, put_pattern(peer, key, WIDE - 1, 2, 0));
	ASSERT_EQ(-ERANGE, get_pattern(peer, key, WIDE - 1, 2, 0));
	peer_sync(peer);
}

static void tell_counts(struct peer *test)
{
	uint64_t key = expose(test, map_pages(NARROW), NARROW, WEFT_PUT);
	struct weft_access_counts counts;

	while (peer_hear(test)) {
		CHECK_EQ(weft_region_counts(test->ep, key, &counts), 0);
		CHECK_EQ(counts.gets, 0);
		peer_tell(test, counts.puts);
	}
}

TEST_F(lease, rights_and_counts_hold)
{
	struct peer *peer = START_TARGET(tell_counts);
	uint64_t key = peer_hear(peer), puts = earn_lease(peer, key, 0);

	ASSERT_EQ(-EOPNOTSUPP, get_pattern(peer, key, 0, SMALL, 1));
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 20; i++, puts++)
			ASSERT_EQ(0, put_pattern(peer, key, i, SMALL, 1));
		peer_tell(peer, true);
		ASSERT_EQ(puts, peer_hear(peer));
	}
	peer_tell(peer, false);
}

enum ending {
	DEREGISTER,
	MOVE,
	UNMAP_ELSEWHERE,
	NR_ENDINGS
};

static void end_region_during_puts(struct peer *test)
{
	for (int how = 0; how < NR_ENDINGS; how++) {
		char *buf = map_pages(2 * MIB), *to = map_pages(2 * MIB);
		uint64_t key = expose(test, buf, 2 * MIB, WEFT_PUT);

		AWAIT(pattern_has_arrived(buf, SMALL, 2));
		if (how == DEREGISTER)
			CHECK_EQ(weft_deregister(test->ep, key), 0);
		if (how == MOVE)
			buf = mremap(buf, 2 * MIB, 2 * MIB,
				     MREMAP_MAYMOVE | MREMAP_FIXED, to);
		if (how == UNMAP_ELSEWHERE)
			CHECK_SYS(munmap(buf + 2 * MIB - PAGE, PAGE));
		memset(buf, 0, PAGE);
		peer_sync(test);
		check_zero(buf, PAGE);
	}
}

TEST_F(lease, nothing_lands_once_the_region_has_ended)
{
	struct peer *peer = START_TARGET(end_region_during_puts);

	for (int how = 0; how < NR_ENDINGS; how++) {
		uint64_t key = peer_hear(peer);
		struct peer own = new_channel(peer);
		int status;

		earn_lease(&own, key, 0);
		while (!(status = put_pattern(&own, key, 0, SMALL, 2)))
			;
		ASSERT_EQ(-EKEYREVOKED, status);
		peer_sync(peer);
		weft_close(own.ep);
	}
}

enum pressure {
	DROP_PAGES,
	FORK,
	RECLAIM,
	MEMLOCK,
	IDLENESS,
	FEW_REGIONS,
	NR_PRESSURES
};

static void apply_pressure(struct peer *test, char *buf, enum pressure how)
{
	if (how == DROP_PAGES)
		CHECK_SYS(madvise(buf, NARROW, MADV_DONTNEED));
	if (how == FORK && !fork())
		_exit(0);
	if (how == FORK)
		CHECK_SYS(wait(NULL));
	if (how == RECLAIM)
		write_text("/proc/sys/vm/drop_caches", "2");
	if (how == MEMLOCK) {
		struct rlimit old, low;

		CHECK_SYS(getrlimit(RLIMIT_MEMLOCK, &old));
		low = (struct rlimit){ NARROW, old.rlim_max };
		CHECK_SYS(setrlimit(RLIMIT_MEMLOCK, &low));
		send_one(test, LARGE, 1);
		/* The module reads the limit at each doorbell. */
		CHECK_SYS(setrlimit(RLIMIT_MEMLOCK, &old));
		send_one(test, LARGE, 1);
	}
	if (how == FEW_REGIONS)
		write_number(DEBUG_DIR "max_regions", 2);
}

/* The connection's sequence word may keep one memory region. */
static void give_way(struct peer *test)
{
	char *buf = map_pages(NARROW);

	expose(test, buf, NARROW, WEFT_PUT | WEFT_GET);
	for (int how = 0; how < NR_PRESSURES; how++) {
		AWAIT(!device_number("regions_used"));
		peer_sync(test);
		peer_sync(test);
		apply_pressure(test, buf, how);
		AWAIT(device_number("regions_used") <= 1);
		write_number(DEBUG_DIR "max_regions", UINT32_MAX);
		peer_sync(test);
		peer_sync(test);
		pattern_check(buf + PAGE, PAGE, how);
	}
}

TEST_F(lease, it_gives_way_and_the_region_lives_on)
{
	long idle_ms = read_number(DEBUG_DIR "region_idle_ms", "");
	struct peer *peer = START_TARGET(give_way);
	uint64_t key = peer_hear(peer);

	for (int how = 0; how < NR_PRESSURES; how++) {
		struct peer own = new_channel(peer);

		peer_sync(peer);
		earn_lease(&own, key, 0);
		peer_sync(peer);
		for (int i = 0; how == MEMLOCK && i < 2; i++)
			recv_one(peer, LARGE, 1);
		if (how == IDLENESS)
			write_number(DEBUG_DIR "region_idle_ms", 0);
		peer_sync(peer);
		write_number(DEBUG_DIR "region_idle_ms", idle_ms);
		ASSERT_EQ(0, put_pattern(&own, key, PAGE, PAGE, how));
		ASSERT_EQ(0, get_pattern(&own, key, PAGE, PAGE, how));
		weft_close(own.ep);
		peer_sync(peer);
	}
}

/* The initiator hears nothing of its last put until the connection breaks. */
static void overwrite_unacknowledged(struct peer *test)
{
	char *kept = map_pages(MIB), *ended = map_pages(NARROW);
	uint64_t key;
	size_t landed;

	expose(test, kept, MIB, WEFT_PUT);
	key = expose(test, ended, NARROW, WEFT_PUT);
	AWAIT(__atomic_load_n(&kept[PAGE], __ATOMIC_RELAXED));
	set_loss(0, true);
	/* This waits for no peer, and gives the last put time to land. */
	CHECK_EQ(weft_deregister(test->ep, key), 0);
	sleep_ms(50);
	landed = strlen(kept + PAGE);
	memset(kept + PAGE, 0, landed);
	set_loss(0, false);
	write_number(BREAK_FILE, 1);
	peer_sync(test);
	check_zero(kept + PAGE, landed);
}

TEST_F(lease, a_put_that_has_landed_is_not_repeated)
{
	struct peer *peer = START_TARGET(overwrite_unacknowledged);
	uint64_t kept = peer_hear(peer), ended = peer_hear(peer);

	earn_lease(peer, kept, 0);
	earn_lease(peer, ended, 0);
	for (size_t at = PAGE; !peer_has_told(peer); at++) {
		ASSERT_EQ(0,
			  weft_put(peer->ep, peer->id, "x", 1, kept, at, NULL));
		await_status(peer->ep, 0);
	}
	peer_sync(peer);
	ASSERT_EQ(-EKEYREVOKED, put_pattern(peer, ended, 0, SMALL, 1));
	earn_lease(peer, kept, 0);
}

static void expose_pattern(struct peer *test)
{
	char *buf = map_pages(NARROW);

	pattern_fill(buf, NARROW, 1);
	expose(test, buf, NARROW, WEFT_GET);
	peer_sync(test);
}

/* The bytes are checked in each get, which has a new buffer. */
static void get_amid_reordering(struct peer *peer, uint64_t key)
{
	uint64_t since = now_ms();

	for (uint64_t before = leased(peer); leased(peer) == before;) {
		check_hang(since, "a lease");
		CHECK_EQ(get_pattern(peer, key, 0, NARROW, 1), 0);
	}
	shell(NETEM_ON_NODE1 "delay 2ms reorder 50%%");
	for (int i = 0; i < REORDERED_GETS; i++)
		CHECK_EQ(get_pattern(peer, key, 0, NARROW, 1), 0);
	shell(NETEM_ON_NODE1 "delay 0 reorder 0");
}

TEST_F(lease, a_get_is_whole_when_its_answers_are_reordered)
{
	struct peer *peer;
	uint64_t key;

	LEAVE_TO_FULL_RUN_IF(true);
	if (!gets_are_leased())
		SKIP(return, "on iWARP a get takes no lease");
	peer = START_TARGET(expose_pattern);
	key = peer_hear(peer);
	get_amid_reordering(peer, key);
	peer_sync(peer);
}

TEST_F(lease, nothing_is_left)
{
	on_every_node(await_nothing_left, 0);
}

CLUSTER_MAIN
