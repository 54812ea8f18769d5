// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A context's descriptor: a datagram socket, which any process can make
 * readable by its name.
 *
 * The module works out whether a file is readable when it is asked.  A socket
 * has to be emptied, so this file stands in for the C library's calls that
 * come before a sleep.  A program that only polls thus pays for one datagram.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "internal.h"

#define SOCKET_TYPE (SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

/* This process's contexts by descriptor, and those that it has inherited. */
static struct file {
	struct ctx *ctx;
	pid_t pid;
} * files;
static int nr_files;

int descriptor_open(struct descriptor *desc)
{
	struct sockaddr *name = (struct sockaddr *)&desc->name;

	*desc = (struct descriptor){ .fd = socket(AF_UNIX, SOCKET_TYPE, 0),
				     .name.sun_family = AF_UNIX,
				     .name_len = sizeof(desc->name) };
	if (desc->fd < 0)
		return -errno;
	/* Linux chooses an abstract name that is free. */
	if (bind(desc->fd, name, sizeof(sa_family_t)) ||
	    getsockname(desc->fd, name, &desc->name_len))
		abort();
	return 0;
}

void descriptor_install(int fd, struct ctx *ctx)
{
	if (fd >= nr_files)
		files = reallocarray(files, fd + 1, sizeof(*files));
	assert(files);
	while (nr_files <= fd)
		files[nr_files++].ctx = NULL;
	files[fd] = (struct file){ ctx, model_pid };
}

struct ctx *descriptor_ctx(int fd)
{
	return fd < nr_files && files[fd].ctx && files[fd].pid == model_pid ?
		       files[fd].ctx :
		       NULL;
}

static void send_datagram(int fd, const struct descriptor *to)
{
	sendto(fd, "", 1, 0, (const struct sockaddr *)&to->name, to->name_len);
}

/* The socket is new, since one can have only so many datagrams unread. */
void descriptor_notify(const struct descriptor *desc)
{
	int fd = socket(AF_UNIX, SOCKET_TYPE, 0);

	assert(fd >= 0);
	send_datagram(fd, desc);
	close(fd);
}

static bool ctx_has_unread(const struct ctx *ctx)
{
	struct weft_shared *shared = ctx->shared;

	return READ_ONCE(shared->event_tail) != shared->event_head ||
	       READ_ONCE(shared->inbox_tail) != ctx->inbox_head ||
	       shared->overflow;
}

void descriptor_raise(struct ctx *ctx)
{
	struct descriptor *desc = &ctx->descriptor;

	if (desc->readable || !ctx_has_unread(ctx))
		return;
	desc->readable = true;
	desc->datagrams++;
	if (ctx->pid == model_pid)
		send_datagram(desc->fd, desc);
	else
		wakeup_add()->descriptor = *desc;
}

static void descriptor_lower(struct descriptor *desc)
{
	char byte;

	desc->readable = false;
	while (desc->datagrams && recv(desc->fd, &byte, 1, 0) == 1)
		desc->datagrams--;
}

static void update_descriptors(void)
{
	int saved = errno;

	model_lock();
	for (int fd = 0; fd < nr_files; fd++) {
		struct ctx *ctx = descriptor_ctx(fd);

		if (ctx && !ctx_has_unread(ctx))
			descriptor_lower(&ctx->descriptor);
	}
	model_unlock();
	errno = saved;
}

int epoll_wait(int fd, struct epoll_event *events, int max, int timeout)
{
	update_descriptors();
	return epoll_pwait(fd, events, max, timeout, NULL);
}

/* The library waits here for the module, so even a paused one takes a step. */
int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	struct timespec limit = { timeout / 1000, timeout % 1000 * 1000000 };

	if (timeout > 0 && model_step(0))
		limit = (struct timespec){};
	update_descriptors();
	return ppoll(fds, count, timeout < 0 ? NULL : &limit, NULL);
}

/* weft_arm() calls this, before the program sleeps in a call of its own. */
int eventfd_read(int fd, eventfd_t *value)
{
	update_descriptors();
	return read(fd, value, sizeof(*value)) < 0 ? -1 : 0;
}
