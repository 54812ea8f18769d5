// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "raw.h"

const unsigned long raw_commands[] = {
	WEFT_IOC_SETUP,		 WEFT_IOC_ENDPOINT_OPEN,
	WEFT_IOC_ENDPOINT_CLOSE, WEFT_IOC_CONNECT,
	WEFT_IOC_CHANNEL_INFO,	 WEFT_IOC_COUNTERS,
	WEFT_IOC_NODE_INFO,	 WEFT_IOC_RAIL_INFO,
	WEFT_IOC_SET_KEY,	 WEFT_IOC_CONTEXT_INFO,
	WEFT_IOC_LANE_OPEN,	 WEFT_IOC_REGISTER,
	WEFT_IOC_DEREGISTER,	 WEFT_IOC_REGION_INFO,
	WEFT_IOC_IMPORT,	 WEFT_IOC_RELEASE,
	WEFT_IOC_STORE,		 WEFT_IOC_PIN,
	WEFT_IOC_PATH_PROBE,	 WEFT_IOC_SHMEM_CREATE,
	WEFT_IOC_SHMEM_OPEN,	 WEFT_IOC_SHMEM_WITHDRAW,
	WEFT_IOC_UNUSABLE_INFO,	 WEFT_IOC_LANE_CLOSE,
};
const int nr_raw_commands = sizeof(raw_commands) / sizeof(*raw_commands);

int open_device(void)
{
	int fd = open("/dev/weft", O_RDWR | O_CLOEXEC);

	CHECK_SYS(fd);
	return fd;
}

int raw_ioctl(int fd, unsigned long cmd, void *arg)
{
	return ioctl(fd, cmd, arg) < 0 ? -errno : 0;
}

int raw_map(int fd, uint64_t offset, size_t size, void *result)
{
	void *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			  offset);

	if (area == MAP_FAILED)
		return -errno;
	memcpy(result, &area, sizeof(area));
	return 0;
}

struct weft_node_info node_info(void)
{
	struct weft_node_info info;
	int fd = open_device();

	CHECK_EQ(raw_ioctl(fd, WEFT_IOC_NODE_INFO, &info), 0);
	close(fd);
	return info;
}

int raw_try_open(struct raw *raw, uint32_t endpoint_flags)
{
	struct weft_setup setup = { .abi = WEFT_ABI_VERSION };
	struct weft_endpoint_open ep = { .flags = endpoint_flags };
	int err;

	*raw = (struct raw){ .fd = open_device() };
	err = raw_ioctl(raw->fd, WEFT_IOC_SETUP, &setup);
	err = err ?: raw_ioctl(raw->fd, WEFT_IOC_ENDPOINT_OPEN, &ep);
	err = err   ?:
		      raw_map(raw->fd, WEFT_MAP_SHARED, sizeof(*raw->shared),
			      &raw->shared);
	raw->addr = ep.address;
	if (err)
		close(raw->fd);
	return err;
}

void raw_open(struct raw *raw)
{
	CHECK_EQ(raw_try_open(raw, 0), 0);
}

void raw_close(struct raw *raw)
{
	munmap(raw->shared, sizeof(*raw->shared));
	close(raw->fd);
}

int raw_connect(struct raw *raw, const void *addr)
{
	struct weft_connect arg = { .endpoint = raw->addr.id };
	int err;

	memcpy(&arg.address, addr, sizeof(arg.address));
	err = raw_ioctl(raw->fd, WEFT_IOC_CONNECT, &arg);
	raw->channel = arg.channel;
	return err;
}

void raw_meet(struct raw *raw, struct peer *peer)
{
	raw_open(raw);
	peer_write(peer, &raw->addr, sizeof(raw->addr));
	peer_read(peer, &peer->addr, sizeof(peer->addr));
	CHECK_EQ(raw_connect(raw, &peer->addr), 0);
}

struct weft_ring *raw_ring(struct raw *raw, bool to_send)
{
	struct weft_ring *ring;

	CHECK_EQ(raw_map(raw->fd, WEFT_MAP_RING(raw->channel, to_send),
			 sizeof(*ring), &ring),
		 0);
	return ring;
}

static void add_entry(struct weft_shared *shared, const struct weft_sqe *sqe,
		      uint32_t size)
{
	memcpy(shared->sq + shared->sq_head % WEFT_SQ_SIZE, sqe, sizeof(*sqe));
	__atomic_store_n(&shared->sq_head, shared->sq_head + size,
			 __ATOMIC_RELEASE);
}

int raw_submit(struct raw *raw, struct weft_sqe sqe)
{
	uint32_t to_end = WEFT_SQ_SIZE - raw->shared->sq_head % WEFT_SQ_SIZE;
	uint32_t size = WEFT_LINES(sizeof(sqe) + sqe.len);

	if (size > to_end)
		add_entry(raw->shared, &(struct weft_sqe){ .op = WEFT_OP_WRAP },
			  to_end);
	add_entry(raw->shared, &sqe, size);
	return raw_ioctl(raw->fd, WEFT_IOC_ENTER, NULL);
}

/* A raw context has no worker, so whoever waits does its work. */
static bool raw_has_event(struct raw *raw)
{
	struct weft_shared *shared = raw->shared;

	if (shared->work)
		ioctl(raw->fd, WEFT_IOC_ENTER, WEFT_ENTER_HELP);
	return __atomic_load_n(&shared->event_head, __ATOMIC_ACQUIRE) !=
	       shared->event_tail;
}

struct weft_event raw_await(struct raw *raw, enum weft_event_type type)
{
	struct weft_shared *shared = raw->shared;
	struct weft_event event;

	do {
		AWAIT(raw_has_event(raw));
		event = shared->events[shared->event_tail % WEFT_NR_EVENTS];
		__atomic_store_n(&shared->event_tail, shared->event_tail + 1,
				 __ATOMIC_RELEASE);
		if (shared->overflow)
			raw_ioctl(raw->fd, WEFT_IOC_ENTER, NULL);
	} while (event.type != type);
	return event;
}
