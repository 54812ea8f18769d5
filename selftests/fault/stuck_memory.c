// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../harness/check.h"
#include "../harness/pattern.h"
#include "stuck_memory.h"

/* The file system's root is its one file. */
#define FUSE_FILE "/tmp/weft-stuck"

bool stuck_is_available(enum stuck_kind kind)
{
	return kind != STUCK_FUSE || !access("/dev/fuse", F_OK) ||
	       !system("modprobe -q fuse");
}

static void fuse_reply(int fd, const struct fuse_in_header *in, int error,
		       void *body, size_t len)
{
	struct fuse_out_header out = { sizeof(out) + len, error, in->unique };
	struct iovec iov[] = { { &out, sizeof(out) }, { body, len } };

	/* The request is gone if its process has been killed. */
	CHECK(writev(fd, iov, 2) > 0 || errno == ENOENT || errno == ENODEV);
}

static void *fuse_serve(void *arg)
{
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION,
				      .minor = FUSE_KERNEL_MINOR_VERSION,
				      .max_readahead = 128 * KIB,
				      .flags = FUSE_ASYNC_READ };
	struct fuse_attr_out attr = {
		.attr_valid = 3600,
		.attr = { .ino = 1, .size = GIB, .mode = S_IFREG | 0666 },
	};
	struct fuse_in_header *in = malloc(FUSE_MIN_READ_BUFFER);
	struct fuse_open_out open = {};
	struct stuck *stuck = arg;

	while (read(stuck->fd, in, FUSE_MIN_READ_BUFFER) > 0) {
		if (in->opcode == FUSE_READ)
			__atomic_add_fetch(&stuck->reads, 1, __ATOMIC_RELAXED);
		else if (in->opcode == FUSE_INIT)
			fuse_reply(stuck->fd, in, 0, &init, sizeof(init));
		else if (in->opcode == FUSE_GETATTR)
			fuse_reply(stuck->fd, in, 0, &attr, sizeof(attr));
		else if (in->opcode == FUSE_OPEN)
			fuse_reply(stuck->fd, in, 0, &open, sizeof(open));
		else
			fuse_reply(stuck->fd, in, -ENOSYS, NULL, 0);
	}
	free(in);
	return NULL;
}

static void fuse_mount(struct stuck *stuck)
{
	char options[80];

	stuck->fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	CHECK_SYS(stuck->fd);
	close(creat(FUSE_FILE, 0666));
	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=%o,user_id=0,group_id=0", stuck->fd, S_IFREG);
	CHECK_SYS(mount("stuck", FUSE_FILE, "fuse", 0, options));
	CHECK_EQ(pthread_create(&stuck->server, NULL, fuse_serve, stuck), 0);
}

void stuck_serve(struct stuck *stuck, enum stuck_kind kind, struct peer *peer)
{
	int pidfd;

	*stuck = (struct stuck){ .kind = kind };
	if (kind == STUCK_FUSE)
		fuse_mount(stuck);
	peer_tell(peer, kind);
	if (kind == STUCK_FUSE)
		return;
	pidfd = syscall(SYS_pidfd_open, peer->pid, 0);
	stuck->fd = syscall(SYS_pidfd_getfd, pidfd, (int)peer_hear(peer), 0);
	CHECK_SYS(stuck->fd);
	close(pidfd);
}

static void *map_userfaultfd(struct peer *test, size_t len)
{
	void *buf = map_pages(len);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .range = { (uintptr_t)buf, len },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);

	CHECK_SYS(fd);
	CHECK_SYS(madvise(buf, len, MADV_DONTNEED));
	CHECK_SYS(ioctl(fd, UFFDIO_API, &api));
	CHECK_SYS(ioctl(fd, UFFDIO_REGISTER, &range));
	peer_tell(test, fd);
	return buf;
}

void *stuck_map(struct peer *test, size_t len)
{
	struct stat st;
	void *buf;
	int fd;

	if (peer_hear(test) == STUCK_USERFAULTFD)
		return map_userfaultfd(test, len);
	fd = open(FUSE_FILE, O_RDONLY | O_CLOEXEC);
	/* The kernel takes the file as empty until it has asked its size. */
	CHECK_SYS(fstat(fd, &st));
	buf = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	CHECK(buf != MAP_FAILED);
	return buf;
}

void stuck_await_fault(struct stuck *stuck)
{
	struct pollfd fault = { .fd = stuck->fd, .events = POLLIN };

	if (stuck->kind == STUCK_FUSE)
		AWAIT(__atomic_load_n(&stuck->reads, __ATOMIC_RELAXED));
	else
		AWAIT(poll(&fault, 1, 0) == 1);
}

void stuck_end(struct stuck *stuck)
{
	if (stuck->kind == STUCK_FUSE) {
		CHECK_SYS(umount2(FUSE_FILE, MNT_FORCE | MNT_DETACH));
		pthread_join(stuck->server, NULL);
		unlink(FUSE_FILE);
	}
	close(stuck->fd);
}
