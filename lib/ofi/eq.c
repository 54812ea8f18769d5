// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Event queues. They hold what the program writes to them, and the completions
 * of joins; other control operations end before they return.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "ofi.h"

/* How often a sleeping reader polls the domain of a join that is under way. */
#define JOIN_POLL_MS 1

/**
 * struct wfi_eq_event - an event
 * @link: in the queue's events, or among those expected of joins
 * @domain: the domain to poll until the join completes
 * @type: the event's type, such as FI_JOIN_COMPLETE
 * @status: 0, or a join's error
 * @len: of @bytes
 * @bytes: a struct fi_eq_entry, or what the program wrote
 */
struct wfi_eq_event {
	TAILQ_ENTRY(wfi_eq_event) link;
	struct wfi_domain *domain;
	uint32_t type;
	int status;
	size_t len;
	char bytes[];
};

/* Its lock nests inside a domain's. */
struct wfi_eq {
	struct fid_eq fid;
	struct wfi_fabric *fabric;
	pthread_mutex_t lock;

	TAILQ_HEAD(, wfi_eq_event) events, expected;
	atomic_int users;
	int fd; /* counts the events */
	bool writable;
	bool waitable;
};

static struct wfi_eq_event *eq_event_alloc(uint32_t type, const void *buf,
					   size_t len)
{
	struct wfi_eq_event *event = malloc(sizeof(*event) + len);

	if (event) {
		*event = (struct wfi_eq_event){ .type = type, .len = len };
		memcpy(event->bytes, buf, len);
	}
	return event;
}

static void eq_push(struct wfi_eq *eq, struct wfi_eq_event *event)
{
	TAILQ_INSERT_TAIL(&eq->events, event, link);
	eventfd_write(eq->fd, 1);
}

static void eq_pop(struct wfi_eq *eq, struct wfi_eq_event *event)
{
	eventfd_t one;

	TAILQ_REMOVE(&eq->events, event, link);
	eventfd_read(eq->fd, &one);
	free(event);
}

void wfi_eq_hold(struct wfi_eq *eq, int change)
{
	eq->users += change;
}

struct wfi_eq_event *wfi_eq_expect_join(struct wfi_eq *eq,
					struct wfi_domain *domain,
					struct fid *fid)
{
	struct fi_eq_entry entry = { .fid = fid, .context = fid->context };
	struct wfi_eq_event *event = eq_event_alloc(FI_JOIN_COMPLETE, &entry,
						    sizeof(entry));

	if (!event)
		return NULL;
	event->domain = domain;
	pthread_mutex_lock(&eq->lock);
	TAILQ_INSERT_TAIL(&eq->expected, event, link);
	pthread_mutex_unlock(&eq->lock);
	return event;
}

void wfi_eq_cancel_join(struct wfi_eq *eq, struct wfi_eq_event *event)
{
	pthread_mutex_lock(&eq->lock);
	TAILQ_REMOVE(&eq->expected, event, link);
	pthread_mutex_unlock(&eq->lock);
	free(event);
}

void wfi_eq_complete_join(struct wfi_eq *eq, struct wfi_eq_event *event,
			  int status)
{
	event->status = status;
	pthread_mutex_lock(&eq->lock);
	TAILQ_REMOVE(&eq->expected, event, link);
	eq_push(eq, event);
	pthread_mutex_unlock(&eq->lock);
}

/* Poll the domain of one join, each in turn.  Returns whether there was one. */
static bool eq_progress_joins(struct wfi_eq *eq)
{
	struct wfi_domain *domain = NULL;
	struct wfi_eq_event *event;

	pthread_mutex_lock(&eq->lock);
	event = TAILQ_FIRST(&eq->expected);
	if (event) {
		TAILQ_REMOVE(&eq->expected, event, link);
		TAILQ_INSERT_TAIL(&eq->expected, event, link);
		domain = event->domain;
		domain->users++;
	}
	pthread_mutex_unlock(&eq->lock);
	if (!domain)
		return false;
	wfi_lock(domain);
	wfi_drain(domain);
	wfi_unlock_idle(domain);
	domain->users--;
	return true;
}

static ssize_t eq_read_event(struct wfi_eq *eq, uint32_t *type, void *buf,
			     size_t len, uint64_t flags)
{
	struct wfi_eq_event *event;
	ssize_t ret;

	pthread_mutex_lock(&eq->lock);
	event = TAILQ_FIRST(&eq->events);
	if (!event) {
		ret = -FI_EAGAIN;
	} else if (event->status) {
		ret = -FI_EAVAIL;
	} else if (len && len < event->len) {
		ret = -FI_ETOOSMALL;
	} else {
		*type = event->type;
		/* With no buffer, the caller wants only the type. */
		ret = len ? event->len : 0;
		if (ret)
			memcpy(buf, event->bytes, ret);
		if (!(flags & FI_PEEK))
			eq_pop(eq, event);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buf,
		       size_t len, uint64_t flags)
{
	eq_progress_joins(wfi_of(eq, fid));
	return eq_read_event(wfi_of(eq, fid), type, buf, len, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *out,
			  uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct wfi_eq_event *event;
	ssize_t ret = -FI_EAGAIN;

	pthread_mutex_lock(&eq->lock);
	event = TAILQ_FIRST(&eq->events);
	if (event && event->status) {
		/* An error entry starts as a plain one does. */
		memcpy(out, event->bytes, event->len);
		out->err = -event->status;
		out->prov_errno = -event->status;
		out->err_data_size = 0;
		ret = sizeof(*out);
		if (!(flags & FI_PEEK))
			eq_pop(eq, event);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buf,
			size_t len, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct wfi_eq_event *event;

	if (!eq->writable || len > INT32_MAX)
		return -FI_EINVAL;
	event = eq_event_alloc(type, buf, len);
	if (!event)
		return -FI_ENOMEM;
	pthread_mutex_lock(&eq->lock);
	eq_push(eq, event);
	pthread_mutex_unlock(&eq->lock);
	return len;
}

static int eq_poll_fd(struct wfi_eq *eq, int timeout_ms)
{
	struct pollfd fd = { .fd = eq->fd, .events = POLLIN };

	return poll(&fd, 1, timeout_ms);
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buf,
			size_t len, int timeout, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	int64_t start = wfi_now();

	if (!eq->waitable)
		return -FI_ENOSYS;
	for (;;) {
		bool joining = eq_progress_joins(eq);
		ssize_t ret = eq_read_event(eq, type, buf, len, flags);
		int left = wfi_ms_left(start, timeout);

		if (ret != -FI_EAGAIN || !left ||
		    eq_poll_fd(eq, joining ? JOIN_POLL_MS : left) < 0)
			return ret;
	}
}

int wfi_eq_trywait(struct fid *fid)
{
	struct wfi_eq *eq = wfi_of(eq, fid);

	if (!eq->waitable)
		return -FI_EINVAL;
	return eq_progress_joins(eq) || eq_poll_fd(eq, 0) > 0 ? -FI_EAGAIN : 0;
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
	struct wfi_eq_event *event, *next;

	if (eq->users)
		return -FI_EBUSY;
	for (event = TAILQ_FIRST(&eq->events); event; event = next) {
		next = TAILQ_NEXT(event, link);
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
	TAILQ_INIT(&eq->events);
	TAILQ_INIT(&eq->expected);
	eq->fabric = wfi_of(fabric, fabric);
	eq->fabric->users++;
	*out = &eq->fid;
	return 0;
}
