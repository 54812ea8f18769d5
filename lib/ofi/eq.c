// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Event queues. They hold what the program writes to them, and the ends of
 * joins; other control operations end before they return.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "ofi.h"

/* A reader that sleeps while a join is under way polls its domain so often. */
#define JOIN_POLL_MS 1

/**
 * struct wfi_report - an event
 * @link: in one of the queue's two lists
 * @domain: what to poll while it is expected
 * @type: as the reader gets it
 * @status: 0, or a join's error
 * @len: of @bytes
 * @bytes: a struct fi_eq_entry, or what the program wrote
 */
struct wfi_report {
	TAILQ_ENTRY(wfi_report) link;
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

	TAILQ_HEAD(, wfi_report) events, expected;
	atomic_int users;
	int fd; /* counts the events */
	bool writable;
	bool waitable;
};

static struct wfi_report *report_new(uint32_t type, const void *buf, size_t len)
{
	struct wfi_report *report = malloc(sizeof(*report) + len);

	if (report) {
		*report = (struct wfi_report){ .type = type, .len = len };
		memcpy(report->bytes, buf, len);
	}
	return report;
}

static void push(struct wfi_eq *eq, struct wfi_report *report)
{
	TAILQ_INSERT_TAIL(&eq->events, report, link);
	eventfd_write(eq->fd, 1);
}

static void pop(struct wfi_eq *eq, struct wfi_report *report)
{
	eventfd_t one;

	TAILQ_REMOVE(&eq->events, report, link);
	eventfd_read(eq->fd, &one);
	free(report);
}

void wfi_eq_hold(struct wfi_eq *eq, int change)
{
	eq->users += change;
}

struct wfi_report *wfi_report_expect(struct wfi_eq *eq,
				     struct wfi_domain *domain, struct fid *fid)
{
	struct fi_eq_entry entry = { .fid = fid, .context = fid->context };
	struct wfi_report *report = report_new(FI_JOIN_COMPLETE, &entry,
					       sizeof(entry));

	if (!report)
		return NULL;
	report->domain = domain;
	pthread_mutex_lock(&eq->lock);
	TAILQ_INSERT_TAIL(&eq->expected, report, link);
	pthread_mutex_unlock(&eq->lock);
	return report;
}

void wfi_report_cancel(struct wfi_eq *eq, struct wfi_report *report)
{
	pthread_mutex_lock(&eq->lock);
	TAILQ_REMOVE(&eq->expected, report, link);
	pthread_mutex_unlock(&eq->lock);
	free(report);
}

void wfi_report_post(struct wfi_eq *eq, struct wfi_report *report, int status)
{
	report->status = status;
	pthread_mutex_lock(&eq->lock);
	TAILQ_REMOVE(&eq->expected, report, link);
	push(eq, report);
	pthread_mutex_unlock(&eq->lock);
}

/* Poll the domain of one join, each in turn.  Returns whether there was one. */
static bool drive_joins(struct wfi_eq *eq)
{
	struct wfi_domain *domain = NULL;
	struct wfi_report *report;

	pthread_mutex_lock(&eq->lock);
	report = TAILQ_FIRST(&eq->expected);
	if (report) {
		TAILQ_REMOVE(&eq->expected, report, link);
		TAILQ_INSERT_TAIL(&eq->expected, report, link);
		domain = report->domain;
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

static ssize_t take(struct wfi_eq *eq, uint32_t *type, void *buf, size_t len,
		    uint64_t flags)
{
	struct wfi_report *report;
	ssize_t ret;

	pthread_mutex_lock(&eq->lock);
	report = TAILQ_FIRST(&eq->events);
	if (!report) {
		ret = -FI_EAGAIN;
	} else if (report->status) {
		ret = -FI_EAVAIL;
	} else if (len && len < report->len) {
		ret = -FI_ETOOSMALL;
	} else {
		*type = report->type;
		/* With no buffer, the caller wants only the type. */
		ret = len ? report->len : 0;
		if (ret)
			memcpy(buf, report->bytes, ret);
		if (!(flags & FI_PEEK))
			pop(eq, report);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buf,
		       size_t len, uint64_t flags)
{
	drive_joins(wfi_of(eq, fid));
	return take(wfi_of(eq, fid), type, buf, len, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *out,
			  uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct wfi_report *report;
	ssize_t ret = -FI_EAGAIN;

	pthread_mutex_lock(&eq->lock);
	report = TAILQ_FIRST(&eq->events);
	if (report && report->status) {
		/* An error entry starts as a plain one does. */
		memcpy(out, report->bytes, report->len);
		out->err = -report->status;
		out->prov_errno = -report->status;
		out->err_data_size = 0;
		ret = sizeof(*out);
		if (!(flags & FI_PEEK))
			pop(eq, report);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buf,
			size_t len, uint64_t flags)
{
	struct wfi_eq *eq = wfi_of(eq, fid);
	struct wfi_report *report;

	if (!eq->writable || len > INT32_MAX)
		return -FI_EINVAL;
	report = report_new(type, buf, len);
	if (!report)
		return -FI_ENOMEM;
	pthread_mutex_lock(&eq->lock);
	push(eq, report);
	pthread_mutex_unlock(&eq->lock);
	return len;
}

static int await_event(struct wfi_eq *eq, int timeout_ms)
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
		bool joining = drive_joins(eq);
		ssize_t ret = take(eq, type, buf, len, flags);
		int left = wfi_ms_left(start, timeout);

		if (ret != -FI_EAGAIN || !left ||
		    await_event(eq, joining ? JOIN_POLL_MS : left) < 0)
			return ret;
	}
}

int wfi_eq_trywait(struct fid *fid)
{
	struct wfi_eq *eq = wfi_of(eq, fid);

	if (!eq->waitable)
		return -FI_EINVAL;
	return drive_joins(eq) || await_event(eq, 0) > 0 ? -FI_EAGAIN : 0;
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
	struct wfi_report *report, *next;

	if (eq->users)
		return -FI_EBUSY;
	for (report = TAILQ_FIRST(&eq->events); report; report = next) {
		next = TAILQ_NEXT(report, link);
		free(report);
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
