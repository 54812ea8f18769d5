// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Event queues. Control operations all end before they return, so a queue holds
 * only what the program writes to it.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "ofi.h"

struct event {
	STAILQ_ENTRY(event) link;
	uint32_t type;
	size_t len;
	char bytes[];
};

struct wfi_eq {
	struct fid_eq fid;
	struct wfi_fabric *fabric;
	pthread_mutex_t lock;

	STAILQ_HEAD(, event) events;
	int fd; /* counts the events */
	bool writable;
	bool waitable;
};

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buf,
		       size_t len, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	ssize_t ret = -FI_EAGAIN;
	struct event *event;
	eventfd_t one;

	pthread_mutex_lock(&eq->lock);
	event = STAILQ_FIRST(&eq->events);
	if (event && len < event->len) {
		ret = -FI_ETOOSMALL;
	} else if (event) {
		*type = event->type;
		memcpy(buf, event->bytes, event->len);
		ret = event->len;
		if (!(flags & FI_PEEK)) {
			STAILQ_REMOVE_HEAD(&eq->events, link);
			eventfd_read(eq->fd, &one);
			free(event);
		}
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *buf,
			  uint64_t flags)
{
	return -FI_EAGAIN;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buf,
			size_t len, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct event *event;

	if (!eq->writable || len > INT32_MAX)
		return -FI_EINVAL;
	event = malloc(sizeof(*event) + len);
	if (!event)
		return -FI_ENOMEM;
	event->type = type;
	event->len = len;
	memcpy(event->bytes, buf, len);

	pthread_mutex_lock(&eq->lock);
	STAILQ_INSERT_TAIL(&eq->events, event, link);
	eventfd_write(eq->fd, 1);
	pthread_mutex_unlock(&eq->lock);
	return len;
}

static bool readable(struct wfi_eq *eq, int timeout_ms)
{
	struct pollfd fd = { .fd = eq->fd, .events = POLLIN };

	return poll(&fd, 1, timeout_ms) > 0;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buf,
			size_t len, int timeout, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	int64_t start = wfi_now();
	ssize_t ret;

	if (!eq->waitable)
		return -FI_ENOSYS;
	do {
		ret = eq_read(fid, type, buf, len, flags);
	} while (ret == -FI_EAGAIN &&
		 readable(eq, wfi_ms_left(start, timeout)));
	return ret;
}

int wfi_eq_trywait(struct fid *fid)
{
	struct wfi_eq *eq = wfi_of(eq, fid);

	if (!eq->waitable)
		return -FI_EINVAL;
	return readable(eq, 0) ? -FI_EAGAIN : 0;
}

static const char *eq_strerror(struct fid_eq *fid, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return wfi_strerror(prov_errno, buf, len);
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct wfi_wait wait = {
		.type = eq->waitable ? FI_WAIT_FD : FI_WAIT_NONE,
		.fd = eq->waitable ? eq->fd : -1,
	};

	return wfi_wait_control(&wait, command, arg);
}

static int eq_close(struct fid *fid)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct event *event;

	while ((event = STAILQ_FIRST(&eq->events))) {
		STAILQ_REMOVE_HEAD(&eq->events, link);
		free(event);
	}
	close(eq->fd);
	pthread_mutex_destroy(&eq->lock);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = WFI_FID_OPS(eq_close, WFI_NOSYS, eq_control);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(eq_ops),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

int wfi_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
		struct fid_eq **out, void *context)
{
	struct wfi_eq *eq;
	int fd;

	if (!attr || attr->wait_obj > FI_WAIT_POLLFD)
		return -FI_EINVAL;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	if (attr->wait_obj == FI_WAIT_SET || attr->wait_obj == FI_WAIT_POLLFD ||
	    attr->wait_obj == FI_WAIT_MUTEX_COND)
		return -FI_ENOSYS;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (fd < 0)
		return -errno;
	eq = calloc(1, sizeof(*eq));
	if (!eq) {
		close(fd);
		return -FI_ENOMEM;
	}
	wfi_fid_init(&eq->fid.fid, FI_CLASS_EQ, &eq_fid_ops, context);
	eq->fid.ops = &eq_ops;
	eq->fd = fd;
	eq->writable = attr->flags & FI_WRITE;
	eq->waitable = attr->wait_obj != FI_WAIT_NONE;
	pthread_mutex_init(&eq->lock, NULL);
	STAILQ_INIT(&eq->events);
	eq->fabric = wfi_of(fabric, fabric);
	eq->fabric->users++;
	*out = &eq->fid;
	return 0;
}
