// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues. A read takes completions from weft straight into the
 * program's array. Only those that another read or a wait came across, and
 * those behind an error, wait in the queue's own ring.
 */
#include "ofi.h"

#define FIRST_SIZE 64

/* Since libfabric 1.20, an error entry ends with the message's source. */
#define SOURCE_API FI_VERSION(1, 20)
struct err_entry_with_source {
	struct fi_cq_err_entry entry;
	fi_addr_t source;
};

static struct wfi_cq_event *cq_event_at(struct wfi_cq *cq, size_t index)
{
	return &cq->events[(cq->head + index) & (cq->size - 1)];
}

static bool cq_grow(struct wfi_cq *cq)
{
	size_t size = cq->size ? 2 * cq->size : FIRST_SIZE;
	struct wfi_cq_event *events = calloc(size, sizeof(*events));

	if (!events)
		return false;
	for (size_t i = 0; i < cq->count; i++)
		events[i] = *cq_event_at(cq, i);
	free(cq->events);
	cq->events = events;
	cq->size = size;
	cq->head = 0;
	return true;
}

void wfi_cq_push(struct wfi_cq *cq, const struct wfi_cq_event *event)
{
	if (cq->count == cq->size && !cq_grow(cq))
		cq->overrun = true;
	else
		*cq_event_at(cq, cq->count++) = *event;
	cq->direct = 0;
}

static void cq_pop(struct wfi_cq *cq)
{
	cq->head++;
	if (!--cq->count && !cq->overrun && !cq->domain->threaded)
		cq->direct = WFI_BATCH;
}

/* Each CQ entry format is a prefix of the next larger one. */
static __always_inline void cq_write_entry(struct fi_cq_tagged_entry *entry,
					   size_t size,
					   const struct weft_completion *done)
{
	entry->op_context = done->context;
	if (size < sizeof(struct fi_cq_msg_entry))
		return;
	entry->flags = wfi_entry_flags(done);
	entry->len = done->len;
	if (size < sizeof(struct fi_cq_data_entry))
		return;
	entry->buf = done->buf;
	entry->data = done->data;
	if (size == sizeof(*entry))
		entry->tag = done->tag;
}

static ssize_t cq_read_queued(struct wfi_cq *cq, void *buf, size_t count,
			      fi_addr_t *sources)
{
	size_t taken = 0;

	for (; taken < count && cq->count && !cq_event_at(cq, 0)->status;
	     taken++) {
		memcpy(buf + taken * cq->entry_size, &cq_event_at(cq, 0)->entry,
		       cq->entry_size);
		if (sources)
			sources[taken] = cq_event_at(cq, 0)->source;
		cq_pop(cq);
	}
	if (taken)
		return taken;
	if (cq->count)
		return cq_event_at(cq, 0)->status ? -FI_EAVAIL : 0;
	return cq->overrun ? -FI_EOVERRUN : cq->domain->broken ?: -FI_EAGAIN;
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buf, size_t count,
			   fi_addr_t *sources)
{
	struct wfi_cq *cq = wfi_of(cq, fid);
	ssize_t ret;

	wfi_lock(cq->domain);
	if (cq->count < count || !count)
		wfi_progress(cq->domain);
	ret = cq_read_queued(cq, buf, count, sources);
	if (ret == -FI_EAGAIN)
		wfi_unlock_idle(cq->domain);
	else
		wfi_unlock(cq->domain);
	return ret;
}

static __attribute__((noinline)) ssize_t cq_read_slow(struct fid_cq *fid,
						      void *buf, size_t room)
{
	if (room > WFI_BATCH)
		return fi_cq_read(fid, buf, WFI_BATCH);
	return cq_readfrom(fid, buf, room, NULL);
}

/* Finish a read at an error, or a completion for a counter or another CQ. */
static __attribute__((noinline)) ssize_t
cq_read_rest(struct wfi_cq *cq, void *buf, const struct weft_completion *done,
	     const struct weft_completion *next, int count)
{
	int taken = next - done;

	wfi_deliver(cq->domain, next, count - taken);
	return taken ?: cq_read_queued(cq, buf, count, NULL);
}

static __always_inline ssize_t cq_read(struct fid_cq *fid, void *buf,
				       size_t room, size_t size)
{
	struct weft_completion done[WFI_BATCH], *next = done;
	struct wfi_cq *cq = wfi_of(cq, fid);
	int count, left;

	if (unlikely(room - 1 >= cq->direct))
		return cq_read_slow(fid, buf, room);
	count = weft_poll(cq->domain->queue, done, room);
	if (count <= 0) {
		if (unlikely(count))
			return count;
		if (unlikely(++cq->domain->idle >= cq->domain->yield_after))
			wfi_yield(cq->domain);
		return -FI_EAGAIN;
	}
	cq->domain->idle = 0;
	for (left = count; left; left--, next++, buf += size) {
		if (unlikely(next->status |
			     ((next->label ^ cq->direct_id) & WFI_LABEL_CQ)))
			return cq_read_rest(cq, buf, done, next, count);
		cq_write_entry(buf, size, next);
	}
	return count;
}

static ssize_t cq_read_tagged(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_read(fid, buf, count, sizeof(struct fi_cq_tagged_entry));
}

static ssize_t cq_read_any(struct fid_cq *fid, void *buf, size_t count)
{
	return cq_read(fid, buf, count, wfi_of(cq, fid)->entry_size);
}

static int fabric_errno(int status)
{
	switch (status) {
	case -EMSGSIZE:
		return FI_ETRUNC;
	case -EKEYREVOKED:
		return FI_EKEYREJECTED;
	case -ERANGE:
	case -EOPNOTSUPP:
		return FI_EACCES;
	default:
		return -status;
	}
}

static void cq_write_err_entry(struct wfi_cq *cq, struct fi_cq_err_entry *out,
			       const struct wfi_cq_event *event)
{
	memcpy(out, &event->entry, sizeof(event->entry));
	out->olen = event->overflow;
	out->err = fabric_errno(event->status);
	out->prov_errno = -event->status;
	if (!out->err_data_size)
		out->err_data = NULL;
	out->err_data_size = 0;
	if (cq->domain->fabric->fid.api_version >= SOURCE_API)
		((struct err_entry_with_source *)out)->source = event->source;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *out,
			  uint64_t flags)
{
	struct wfi_cq *cq = wfi_of(cq, fid);
	ssize_t ret = -FI_EAGAIN;

	wfi_lock(cq->domain);
	if (cq->count && cq_event_at(cq, 0)->status) {
		struct wfi_port *port = wfi_port_of(cq->domain,
						    cq_event_at(cq, 0)->label);

		if (port && port->cntr)
			wfi_cntr_failure_reported(port->cntr);
		cq_write_err_entry(cq, out, cq_event_at(cq, 0));
		cq_pop(cq);
		ret = 1;
	}
	wfi_unlock(cq->domain);
	return ret;
}

bool wfi_cq_ready(void *arg)
{
	struct wfi_cq *cq = arg;

	return cq->count || cq->overrun || cq->domain->broken;
}

/*
 * Each reader compares with its own count of signals, so one signal ends all
 * reads in progress. If there are none, it ends the next.
 */
struct cq_reader {
	struct wfi_cq *cq;
	unsigned int signals_seen;
};

static bool cq_ready_or_signalled(void *arg)
{
	const struct cq_reader *reader = arg;

	return wfi_cq_ready(reader->cq) ||
	       reader->cq->signals != reader->signals_seen;
}

/* A threshold in @cond is only a hint, and this returns at the first entry. */
static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buf, size_t count,
			    fi_addr_t *sources, const void *cond, int timeout)
{
	struct wfi_cq *cq = wfi_of(cq, fid);
	struct cq_reader reader = { .cq = cq };
	ssize_t ret;

	if (cq->wait.type == FI_WAIT_NONE)
		return -FI_ENOSYS;
	wfi_lock(cq->domain);
	reader.signals_seen = cq->signals_seen;
	wfi_wait_until(&cq->wait, cq->domain, cq_ready_or_signalled, &reader,
		       timeout);
	ret = cq_read_queued(cq, buf, count, sources);
	if (ret == -FI_EAGAIN)
		cq->signals_seen = cq->signals;
	wfi_unlock(cq->domain);
	return ret;
}

static ssize_t cq_sread(struct fid_cq *fid, void *buf, size_t count,
			const void *cond, int timeout)
{
	return cq_sreadfrom(fid, buf, count, NULL, cond, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct wfi_cq *cq = wfi_of(cq, fid);

	if (cq->wait.type == FI_WAIT_NONE)
		return -FI_ENOSYS;
	cq->signals++;
	wfi_wait_signal(&cq->wait);
	return 0;
}

static const char *cq_strerror(struct fid_cq *fid, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return wfi_strerror(prov_errno, buf, len);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return wfi_wait_control(&wfi_of(cq, fid)->wait, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct wfi_cq *cq = wfi_of(cq, fid);

	if (cq->users)
		return -FI_EBUSY;
	wfi_wait_destroy(&cq->wait, cq->domain);
	cq->domain->users--;
	free(cq->events);
	free(cq);
	return 0;
}

static struct fi_ops cq_fid_ops = WFI_FID_OPS(cq_close, WFI_NOSYS, cq_control);

#define CQ_OPS(read_fn)                                              \
	{                                                            \
		.size = sizeof(struct fi_ops_cq), .read = (read_fn), \
		.readfrom = cq_readfrom, .readerr = cq_readerr,      \
		.sread = cq_sread, .sreadfrom = cq_sreadfrom,        \
		.signal = cq_signal, .strerror = cq_strerror         \
	}

static struct fi_ops_cq tagged_ops = CQ_OPS(cq_read_tagged);
static struct fi_ops_cq any_ops = CQ_OPS(cq_read_any);

static const size_t entry_sizes[] = {
	[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
	[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
	[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
};

int wfi_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
		struct fid_cq **out, void *context)
{
	struct wfi_cq *cq;
	int err;

	if (!attr || attr->format > FI_CQ_FORMAT_TAGGED ||
	    attr->wait_cond > FI_CQ_COND_THRESHOLD)
		return -FI_EINVAL;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	cq->domain = wfi_of(domain, domain);
	err = wfi_wait_init(&cq->wait, cq->domain, attr->wait_obj);
	if (err) {
		free(cq);
		return err;
	}
	attr->format = attr->format ?: FI_CQ_FORMAT_CONTEXT;
	wfi_fid_init(&cq->fid.fid, FI_CLASS_CQ, &cq_fid_ops, context);
	cq->fid.ops = attr->format == FI_CQ_FORMAT_TAGGED ? &tagged_ops :
							    &any_ops;
	cq->entry_size = entry_sizes[attr->format];
	cq->direct = cq->domain->threaded ? 0 : WFI_BATCH;
	wfi_lock(cq->domain);
	if (cq->domain->nr_cq_ids < UINT8_MAX - 1)
		cq->label_id = (uint32_t)++cq->domain->nr_cq_ids
			       << WFI_LABEL_CQ_SHIFT;
	wfi_unlock(cq->domain);
	cq->direct_id = cq->label_id ?: WFI_LABEL_CQ;
	cq->domain->users++;
	*out = &cq->fid;
	return 0;
}
