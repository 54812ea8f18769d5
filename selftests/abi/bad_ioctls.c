// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bad ioctls and mappings get an error, and the context still works. */
#include <poll.h>
#include <sched.h>

#include "../harness/raw.h"
#include "../harness/test.h"

FIXTURE(ioctl)
{
	struct raw raw;
	struct raw other;
	int fresh;
};

FIXTURE_SETUP(ioctl)
{
	raw_open(&self->raw);
	raw_open(&self->other);
	self->fresh = open_device();
	ASSERT_EQ(0, raw_connect(&self->raw, &self->other.addr));
}

FIXTURE_TEARDOWN(ioctl)
{
	struct weft_sqe wake = { .op = WEFT_OP_WAKE,
				 .channel = self->raw.channel };

	EXPECT_EQ(0, raw_submit(&self->raw, wake));
	raw_await(&self->other, WEFT_EVENT_READY);
}

#define CALL(fd, name, type, ...) \
	raw_ioctl(fd, WEFT_IOC_##name, &(type){ __VA_ARGS__ })

TEST_F(ioctl, unknown_commands_and_bad_pointers)
{
	char *edge = (char *)map_pages(2 * PAGE) + PAGE;
	int fd = self->raw.fd;

	ASSERT_EQ(0, munmap(edge, PAGE));
	for (int i = 0; i < nr_raw_commands; i++) {
		unsigned long cmd = raw_commands[i];
		/* A structure that has grown is valid at its older sizes. */
		unsigned long cut = _IOC(_IOC_DIR(cmd), WEFT_IOC_TYPE,
					 _IOC_NR(cmd), sizeof(uint64_t) - 1);

		ASSERT_EQ(-EFAULT, raw_ioctl(fd, cmd, NULL));
		ASSERT_EQ(-EFAULT, raw_ioctl(fd, cmd, edge - 4));
		ASSERT_EQ(-EFAULT, raw_ioctl(fd, cmd, (void *)-PAGE));
		ASSERT_EQ(-EINVAL, raw_ioctl(fd, cut, NULL));
		ASSERT_EQ(-ENOTTY,
			  raw_ioctl(fd, cmd ^ 1 << _IOC_TYPESHIFT, NULL));
	}
	ASSERT_EQ(-ENOTTY, raw_ioctl(fd, _IO(WEFT_IOC_TYPE, 255), NULL));
	ASSERT_EQ(-ENOTTY, raw_ioctl(fd, 0, NULL));
}

#define GROWN(cmd) ((cmd) + (sizeof(uint64_t) << _IOC_SIZESHIFT))

TEST_F(ioctl, structures_of_a_newer_library)
{
	struct {
		struct weft_channel_info known;
		uint64_t added;
	} in_out = { { .channel = self->raw.channel }, 1 };
	struct {
		struct weft_node_info known;
		uint64_t added;
	} out = { .added = 1 };
	int fd = self->raw.fd;

	ASSERT_EQ(-E2BIG, raw_ioctl(fd, GROWN(WEFT_IOC_CHANNEL_INFO), &in_out));
	in_out.added = 0;
	ASSERT_EQ(0, raw_ioctl(fd, GROWN(WEFT_IOC_CHANNEL_INFO), &in_out));
	EXPECT_EQ(self->other.addr.id, in_out.known.peer);
	ASSERT_EQ(0, raw_ioctl(fd, GROWN(WEFT_IOC_NODE_INFO), &out));
	EXPECT_EQ(WEFT_ABI_VERSION, out.known.abi);
	EXPECT_EQ(0, out.added);
}

TEST_F(ioctl, an_older_library_maps_less)
{
	struct weft_shared *start;

	self->raw.shared->owner = 42;
	ASSERT_EQ(0, raw_map(self->raw.fd, WEFT_MAP_SHARED, PAGE, &start));
	EXPECT_EQ(42, start->owner);
}

TEST_F(ioctl, set_up_once)
{
	struct pollfd pfd = { .fd = self->fresh };
	int fd = self->fresh;
	void *area;

	ASSERT_EQ(-EPROTO, CALL(fd, SETUP, struct weft_setup,
				.abi = WEFT_ABI_VERSION + 1));
	ASSERT_EQ(-EPROTO, CALL(fd, SETUP, struct weft_setup,
				.abi = WEFT_ABI_OLDEST - 1));
	ASSERT_EQ(-EINVAL, CALL(fd, SETUP, struct weft_setup,
				.abi = WEFT_ABI_VERSION, .flags = 2));
	ASSERT_EQ(-EBADFD, raw_ioctl(fd, WEFT_IOC_ENTER, NULL));
	ASSERT_EQ(-EBADFD, CALL(fd, ENDPOINT_OPEN, struct weft_endpoint_open));
	ASSERT_EQ(-EBADFD, CALL(fd, CONNECT, struct weft_connect));
	ASSERT_EQ(-EBADFD, raw_map(fd, 0, sizeof(struct weft_shared), &area));
	ASSERT_EQ(1, poll(&pfd, 1, 0));
	ASSERT_EQ(POLLERR, pfd.revents);

	ASSERT_EQ(0,
		  CALL(fd, SETUP, struct weft_setup, .abi = WEFT_ABI_VERSION));
	ASSERT_EQ(-EBADFD,
		  CALL(fd, SETUP, struct weft_setup, .abi = WEFT_ABI_VERSION));
}

TEST_F(ioctl, flags_and_reserved_fields)
{
	int fd = self->raw.fd;

	ASSERT_EQ(-EINVAL, raw_ioctl(fd, WEFT_IOC_ENTER, (void *)(1UL << 31)));
	ASSERT_EQ(-EINVAL, raw_ioctl(fd, WEFT_IOC_ENTER, (void *)(1UL << 40)));
	ASSERT_EQ(-EINVAL, CALL(fd, ENDPOINT_OPEN, struct weft_endpoint_open,
				.flags = 1U << 31));
	ASSERT_EQ(-EINVAL, CALL(fd, ENDPOINT_OPEN, struct weft_endpoint_open,
				.reserved = 1));
	ASSERT_EQ(-ENOENT, CALL(fd, CHANNEL_INFO, struct weft_channel_info,
				.channel = UINT32_MAX));
	ASSERT_EQ(-ENOENT, CALL(fd, RAIL_INFO, struct weft_rail_info,
				.index = UINT32_MAX));
}

TEST_F(ioctl, endpoint_of_another_context)
{
	int fd = self->raw.fd;

	ASSERT_EQ(-ENOENT,
		  CALL(fd, ENDPOINT_CLOSE, __u64, self->other.addr.id));
	ASSERT_EQ(-ENOENT, CALL(fd, ENDPOINT_CLOSE, __u64, 0));
	ASSERT_EQ(-ENOENT, CALL(fd, CONNECT, struct weft_connect,
				.endpoint = self->other.addr.id,
				.address = self->raw.addr));
}

TEST_F(ioctl, bad_addresses)
{
	struct weft_address addr = self->other.addr;
	struct raw raw = self->raw;

	addr.secret[0] ^= 1;
	ASSERT_EQ(-ECONNREFUSED, raw_connect(&raw, &addr));
	addr.id++;
	ASSERT_EQ(-ECONNRESET, raw_connect(&raw, &addr));
	addr.node++;
	addr.route_type = 0;
	ASSERT_EQ(-EHOSTUNREACH, raw_connect(&raw, &addr));
	addr.version++;
	ASSERT_EQ(-EINVAL, raw_connect(&raw, &addr));
}

TEST_F(ioctl, bad_mappings)
{
	const size_t size = sizeof(struct weft_shared);
	const size_t ring = sizeof(struct weft_ring);
	uint32_t channel = self->raw.channel;
	int fd = self->raw.fd;
	void *area;

	ASSERT_EQ(-EINVAL, raw_map(fd, 0, size + PAGE, &area));
	ASSERT_EQ(-EINVAL, raw_map(fd, PAGE, size, &area));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0));
	ASSERT_EQ(-EINVAL, raw_map(fd, WEFT_MAP_LANE_POOL,
				   WEFT_LANE_POOL_SIZE + PAGE, &area));
	ASSERT_EQ(-EINVAL,
		  raw_map(fd, WEFT_MAP_RING(channel, 1), ring + PAGE, &area));
	ASSERT_EQ(-EINVAL,
		  raw_map(fd, WEFT_MAP_RING(1ULL << 32, 1), ring, &area));
	ASSERT_EQ(-ENOENT,
		  raw_map(fd, WEFT_MAP_RING(channel + 1, 1), ring, &area));
	ASSERT_EQ(-ENOENT, raw_map(fd, WEFT_MAP_RING(channel, 0), ring, &area));
	/* The other side has not shown this one's address. */
	ASSERT_EQ(-EPERM,
		  raw_map(self->other.fd, WEFT_MAP_RING(0, 1), ring, &area));

	ASSERT_EQ(0, raw_map(fd, 0, size, &area));
	ASSERT_EQ(MAP_FAILED, mremap(area, size, 2 * size, MREMAP_MAYMOVE));
}

TEST_F(ioctl, mapping_outlives_its_channel)
{
	struct weft_ring *ring;
	struct raw raw;

	raw_open(&raw);
	ASSERT_EQ(0, raw_connect(&raw, &raw.addr));
	ring = raw_ring(&raw, true);
	ASSERT_EQ(0, CALL(raw.fd, ENDPOINT_CLOSE, __u64, raw.addr.id));
	ASSERT_EQ(-ECANCELED, raw_await(&raw, WEFT_EVENT_GONE).status);
	ASSERT_EQ(0, raw_submit(&raw, (struct weft_sqe){ .op = WEFT_OP_FREE }));
	raw_close(&raw);
	check_zero(ring->records, sizeof(ring->records));
	memset(ring, 0xff, sizeof(*ring));
}

TEST_F(ioctl, child_inherits_no_mapping_and_no_rights)
{
	unsigned char resident;
	int status;
	void *area;

	if (!fork()) {
		CHECK_EQ(mincore(self->raw.shared, PAGE, &resident), -1);
		CHECK_EQ(raw_ioctl(self->raw.fd, WEFT_IOC_ENTER, NULL), -EPERM);
		CHECK_EQ(CALL(self->raw.fd, ENDPOINT_CLOSE, __u64,
			      self->raw.addr.id),
			 -EPERM);
		CHECK_EQ(raw_map(self->raw.fd, 0, sizeof(struct weft_shared),
				 &area),
			 -EPERM);
		_exit(0);
	}
	ASSERT_GT(wait(&status), 0);
	ASSERT_EQ(0, status);
}

TEST_F(ioctl, only_an_administrator_sets_the_key)
{
	become_user(USER, 0);
	ASSERT_EQ(-EPERM, CALL(self->fresh, SET_KEY, struct weft_key));
	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	ASSERT_EQ(-EPERM, CALL(self->fresh, SET_KEY, struct weft_key));
}

TEST_F(ioctl, bad_submissions)
{
	static const struct {
		struct weft_sqe sqe;
		int error;
	} cases[] = {
		{ { .op = 0 }, -EINVAL },
		{ { .op = 0xff }, -EINVAL },
		{ { .op = WEFT_OP_WAKE, .reserved = 1 }, -EINVAL },
		{ { .op = WEFT_OP_WAKE, .len = 1 }, -EINVAL },
		{ { .op = WEFT_OP_WAKE, .channel = 1 }, -ENOENT },
		{ { .op = WEFT_OP_WAKE, .channel = UINT32_MAX }, -ENOENT },
		{ { .op = WEFT_OP_SEND }, -EINVAL },
		{ { .op = WEFT_OP_THROTTLE, .arg = 3 }, -EINVAL },
		{ { .op = WEFT_OP_LANE }, -EINVAL },
		{ { .op = WEFT_OP_FREE }, -EINVAL },
		{ { .op = WEFT_OP_RTS, .flags = 0x80 }, -EINVAL },
		{ { .op = WEFT_OP_RTS, .id = WEFT_MAX_TRANSFERS }, -EINVAL },
		{ { .op = WEFT_OP_RTS, .buffer.reserved = 1 }, -EINVAL },
		{ { .op = WEFT_OP_RTS,
		    .buffer.segments = WEFT_MAX_SEGMENTS + 1 },
		  -EINVAL },
		{ { .op = WEFT_OP_RTS, .buffer.segments = 1 }, -EFAULT },
		/* The second uses an id that the first has taken. */
		{ { .op = WEFT_OP_RTS, .id = 5 }, 0 },
		{ { .op = WEFT_OP_RTS, .id = 5 }, -EINVAL },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(cases[i].error, raw_submit(&self->raw, cases[i].sqe))
		TH_LOG("case %d", i);
	}
	ASSERT_EQ(-EPERM, raw_submit(&self->other,
				     (struct weft_sqe){ .op = WEFT_OP_RTS }));
}

TEST_F(ioctl, bad_submission_indexes)
{
	static const uint32_t heads[] = { 1, WEFT_SQ_SIZE + WEFT_LINE,
					  -WEFT_LINE };
	struct weft_shared *shared = self->raw.shared;
	struct weft_sqe too_long = { .op = WEFT_OP_SEND, .len = UINT16_MAX };

	for (int i = 0; i < ARRAY_SIZE(heads); i++) {
		shared->sq_head = heads[i];
		ASSERT_EQ(-EBADMSG,
			  raw_ioctl(self->raw.fd, WEFT_IOC_ENTER, NULL));
	}
	memcpy(shared->sq, &too_long, sizeof(too_long));
	shared->sq_head = WEFT_LINE;
	shared->sq_tail = 12345;
	ASSERT_EQ(-EBADMSG, raw_ioctl(self->raw.fd, WEFT_IOC_ENTER, NULL));
	ASSERT_EQ(WEFT_LINE, shared->sq_tail);
}

TEST_F(ioctl, events_wait_for_room)
{
	struct weft_sqe start = { .op = WEFT_OP_RNDV_START };

	for (start.id = 0; start.id < 3 * WEFT_NR_EVENTS; start.id++)
		ASSERT_EQ(0, raw_submit(&self->raw, start));
	ASSERT_TRUE(self->raw.shared->overflow);
	for (uint32_t id = 0; id < start.id; id++)
		ASSERT_EQ(id, raw_await(&self->raw, WEFT_EVENT_DONE).id);
}

TEST_HARNESS_MAIN
