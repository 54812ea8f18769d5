// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One user scribbles on all that weft maps, and makes random calls.  The kernel
 * stays clean, and another user's stream is untouched.  WEFT_TEST_SEED repeats
 * a run's random numbers, though not its timing.
 */
#include <pthread.h>

#include "../harness/raw.h"
#include "../harness/stream.h"
#include "../harness/test.h"

#define ROUNDS (is_full_run() ? 12 : 4)
#define SCRIBBLES 3000
#define CALLS 3000
#define LEN (300 * KIB)
#define MAX_AREAS 8

ON_BOTH_LINKS(scribble);

/* Mostly small, since those are the values that pass a first check. */
static uint64_t plausible(uint64_t *state)
{
	uint64_t x = random_next(state);

	switch (x % 8) {
	case 0:
		return random_next(state);
	case 1:
		return -(x >> 60);
	case 2:
		return (x >> 54) * WEFT_LINE;
	case 3:
		return x >> 60;
	default:
		return x >> 62;
	}
}

static int find_areas(struct iovec *areas)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[256], *start, *end;
	int count = 0;

	while (count < MAX_AREAS && fgets(line, sizeof(line), maps))
		if (strstr(line, "/dev/weft") &&
		    sscanf(line, "%p-%p", (void **)&start, (void **)&end) == 2)
			areas[count++] = (struct iovec){ start, end - start };
	fclose(maps);
	return count;
}

/* The words that matter most are at the start of an area, or of its parts. */
static void scribble_once(const struct iovec *area, uint64_t *state)
{
	static const size_t parts[] = {
		0,
		offsetof(struct weft_shared, match_table),
		offsetof(struct weft_shared, match_table.log),
		offsetof(struct weft_shared, events),
		offsetof(struct weft_shared, sq),
		offsetof(struct weft_shared, inbox),
	};
	uint64_t x = random_next(state);
	size_t at = parts[x % ARRAY_SIZE(parts)];

	if (at >= area->iov_len)
		at = 0;
	at += (x >> 16) % (256UL << (x >> 8) % 10);
	__atomic_store_n((uint32_t *)area->iov_base + at % area->iov_len / 4,
			 plausible(state), __ATOMIC_RELAXED);
}

static void *scribble(void *arg)
{
	struct iovec areas[MAX_AREAS];
	struct peer *test = arg;
	uint64_t state = test->arg;
	int count = find_areas(areas);

	CHECK(count);
	/* Every other round spares the library, so that the peer gets more. */
	for (int i = 0; i < SCRIBBLES; i++) {
		struct iovec *area = &areas[random_next(&state) % count];

		if (test->arg % 2 || area->iov_len < sizeof(struct weft_shared))
			scribble_once(area, &state);
		if (i % 64 == 0)
			usleep(100);
	}
	_exit(0);
}

/* Any result will do, as long as the process lives. */
static void chatter(struct peer *peer)
{
	char *in = map_pages(LEN), *out = map_pages(LEN);
	struct weft_completion done[8];
	uint64_t state = peer->arg;

	while (!peer_has_told(peer)) {
		size_t len = random_next(&state) % (state % 4 ? 500 : LEN);

		weft_recv(peer->ep, peer->id, in, LEN, 1, NULL);
		weft_send(peer->ep, peer->id, out, len, 1, NULL);
		weft_wait(peer->ep, done, ARRAY_SIZE(done), 1);
	}
}

static void open_and_warm_up(struct peer *test)
{
	become_user(OTHER_USER, MIB);
	peer_meet(test, open_ep(NULL));
	exchange(test);
	peer_sync(test);
}

static void run_partner(struct peer *test)
{
	open_and_warm_up(test);
	chatter(test);
}

static void run_scribbler(struct peer *test)
{
	pthread_t thread;

	open_and_warm_up(test);
	CHECK(!pthread_create(&thread, NULL, scribble, test));
	chatter(test);
}

static struct weft_buffer random_buffer(char *arena, uint64_t *state)
{
	uint64_t x = random_next(state);

	return (struct weft_buffer){
		.addr = x % 8 ? (uintptr_t)arena + x % LEN :
				plausible(state) % PAGE,
		.len = x >> 8 & 7 ? (x >> 16) % LEN : plausible(state),
		.segments = x >> 12 & 7 ? 0 : plausible(state),
	};
}

static void random_submission(struct raw *raw, char *arena, uint64_t *state)
{
	struct weft_sqe sqe = {
		.op = random_next(state) % (WEFT_NR_OPS + 1),
		.flags = plausible(state) % 2,
		.channel = plausible(state),
		.id = plausible(state),
		.arg = plausible(state),
		.tag = plausible(state),
		.buffer = random_buffer(arena, state),
	};

	if (sqe.op == WEFT_OP_SEND)
		sqe.len = plausible(state) % (2 * WEFT_EAGER_MAX);
	raw->shared->sq_head = raw->shared->sq_tail & -WEFT_LINE;
	raw_submit(raw, sqe);
}

static void random_slot(struct weft_match_table *match_table, char *arena,
			uint64_t *state)
{
	match_table->slots[random_next(state) % 4] = (struct weft_match_slot){
		.ignore = UINT64_MAX,
		.flags = WEFT_SLOT_POSTED,
		.id = plausible(state),
		.buffer = random_buffer(arena, state),
	};
	match_table->nr_slots = plausible(state);
	match_table->match_lock = 0;
}

static void random_ioctl(struct raw *raw, uint64_t *state)
{
	static uint32_t words[1 << (_IOC_SIZEBITS - 2)];
	unsigned long cmd = raw_commands[random_next(state) % nr_raw_commands];

	for (int i = 0; i < _IOC_SIZE(cmd) / 4; i++)
		words[i] = plausible(state);
	raw_ioctl(raw->fd, cmd, words);
	raw_ioctl(raw->fd, WEFT_IOC_ENTER, (void *)plausible(state));
}

static void random_call(struct raw *raw, struct peer *test, char *arena,
			uint64_t *state)
{
	struct iovec shared = { raw->shared, sizeof(*raw->shared) };
	struct iovec ring = { NULL, offsetof(struct weft_ring, pad3) };
	uint64_t x = random_next(state);

	switch (x % 16) {
	case 0:
		raw_connect(raw, x & 16 ? (void *)&raw->addr : &test->addr);
		break;
	case 1:
		if (raw_map(raw->fd,
			    WEFT_MAP_RING(plausible(state), x >> 4 & 1),
			    ring.iov_len, &ring.iov_base))
			break;
		for (int i = 0; i < 8; i++)
			scribble_once(&ring, state);
		munmap(ring.iov_base, ring.iov_len);
		break;
	case 2:
		scribble_once(&shared, state);
		break;
	case 3:
		raw->shared->event_tail = raw->shared->event_head;
		break;
	case 4:
		random_slot(&raw->shared->match_table, arena, state);
		break;
	case 5 ... 7:
		random_ioctl(raw, state);
		break;
	default:
		random_submission(raw, arena, state);
	}
}

static void run_caller(struct peer *test)
{
	char *arena = map_pages(2 * LEN + PAGE);
	uint64_t state = test->arg;
	struct raw raw;

	mprotect(arena + 2 * LEN, PAGE, PROT_NONE);
	become_user(OTHER_USER, MIB);
	raw_meet(&raw, test);
	peer_sync(test);
	for (int i = 0; i < CALLS; i++)
		random_call(&raw, test, arena, &state);
	_exit(0);
}

static void run_callers_partner(struct peer *test)
{
	become_user(OTHER_USER, MIB);
	peer_meet(test, open_ep(NULL));
	peer_sync(test);
	chatter(test);
}

/* The vandal may well wreck its own process, but not its partner. */
static void vandalise(int node, peer_fn *vandal_fn, peer_fn *partner_fn)
{
	struct stream stream = { .nodes = { 0, node }, .uid = USER };
	uint64_t seed = test_seed();
	struct peer vandal, partner;

	stream_start(&stream);
	for (int round = 0; round < ROUNDS; round++) {
		peer_spawn(&vandal, 0, vandal_fn, seed + round);
		peer_spawn(&partner, node, partner_fn, seed + round);
		peers_introduce(&vandal, &partner);
		peer_sync(&partner);
		peer_sync(&vandal);
		peer_await_word(&vandal);
		peer_destroy(&vandal);
		peer_join(&partner);
		stream_check(&stream);
	}
	stream_kill(&stream, 0);
	on_every_node(await_nothing_left, 0);
}

TEST_F(scribble, on_every_mapping_during_traffic)
{
	vandalise(variant->node, run_scribbler, run_partner);
}

TEST_F(scribble, random_calls)
{
	vandalise(variant->node, run_caller, run_callers_partner);
}

CLUSTER_MAIN
