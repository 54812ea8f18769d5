// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The shm link, to peers on this node: its channels and its consumer.
 *
 * A few rings are polled for good.  Beyond those, a ring that has been idle
 * gets its wake flag set and is let go, until its producer rings the kernel.
 *
 * A wake flag can be relied on only after a membarrier(2), as uapi/weft_ring.h
 * explains.  That interrupts every CPU that runs a process of weft's, so it is
 * put off: until then, each sleep has a time limit and an idle ring is parked.
 */
#include <linux/membarrier.h>

#include "../core/match.h"
#include "../dev/inbox.h"
#include "../dev/sys.h"
#include "bulk_recv.h"

#define RECHECK_NS (WEFT_RECHECK_MS * NSEC_PER_MSEC)
#define BARRIER_NS (WEFT_BARRIER_MS * NSEC_PER_MSEC)

int weft_shm_map(struct weft_dev_chan *dchan, bool to_send,
		 struct weft_ring **ring)
{
	void *map = NULL;
	int err = weft_sys_map(weft_chan_device(&dchan->chan)->fd,
			       WEFT_MAP_RING(dchan->id, to_send),
			       sizeof(**ring), &map);

	*ring = map;
	return err;
}

static void shm_stop_polling(struct weft_shm *shm)
{
	if (list_empty(&shm->polled))
		return;
	list_del_init(&shm->polled);
	weft_shm_link_of(shm->dchan->chan.link)->nr_polled--;
}

/* Says whether there is a ring to read. */
static bool shm_start_polling(struct weft_dev_chan *dchan)
{
	struct weft_shm_link *link = weft_shm_link_of(dchan->chan.link);
	struct weft_shm *shm = dchan->shm;

	if (!shm->in) {
		int err = weft_shm_map(dchan, false, &shm->in);

		if (err && err != -ENOENT)
			weft_chan_abort(&dchan->chan, err);
		if (err)
			return false;
		shm->reader.records = shm->in->records;
	}
	shm->active = true;
	if (list_empty(&shm->polled)) {
		list_del_init(&shm->parked);
		list_append(&link->polled, &shm->polled);
		link->must_sweep |= ++link->nr_polled > WEFT_ALWAYS_POLLED;
	}
	return true;
}

/* At most one lap, so that no producer can keep the caller here. */
void weft_shm_drain(struct weft_shm *shm, bool may_hold)
{
	struct weft_arrival arrival = { .may_hold = may_hold };
	struct weft_chan *chan = &shm->dchan->chan;
	struct weft_reader reader = shm->reader;
	struct weft_rx *rx = chan->link->rx;
	bool stalled = false;
	int size;

	shm->active = true;
	do {
		size = weft_ring_read(&reader, WEFT_RING_SIZE, &arrival);
		if (unlikely(size < 0)) {
			size = weft_bulk_arrive(shm, reader.pos, may_hold);
			stalled = size == -EAGAIN;
			if (size)
				break;
			reader.pos += WEFT_LINE;
			continue;
		}
		if (!size)
			break;
		stalled = weft_match_arrive(rx, chan, &arrival);
		if (stalled)
			break;
		weft_shm_consume_record(&reader, weft_device_of(rx), &arrival,
					size);
	} while (reader.pos - shm->reader.pos < WEFT_RING_SIZE);

	shm->stalled = stalled;
	if (reader.pos != shm->reader.pos) {
		shm->reader.pos = reader.pos;
		weft_shm_release_room(shm->dchan);
	}
	if (unlikely(size < 0) && !stalled) {
		shm_stop_polling(shm);
		weft_chan_abort(chan, size);
	}
}

static struct weft_shm *shm_of_parked(struct list *node)
{
	return container_of(node, struct weft_shm, parked);
}

static void shm_set_wake_flag(struct weft_shm_link *link, uint32_t *flag,
			      uint64_t now)
{
	if (!READ_ONCE(*flag) && !exchange(*flag, 1))
		link->flagged_at = now;
}

/*
 * Make the wake flags reliable, and let go of the parked rings but for those
 * whose doorbell was missed.  If the call fails, all stays due for another try.
 */
static bool shm_barrier(struct weft_shm_link *link)
{
	if (weft_sys_membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED))
		return false;
	link->flagged_at = 0;
	list_for_each(node, &link->parked) {
		struct weft_shm *shm = shm_of_parked(node);

		list_del_init(node);
		if (weft_ring_ready(&shm->reader, WEFT_RING_SIZE))
			shm_start_polling(shm->dchan);
	}
	return true;
}

noinline void weft_shm_sweep(struct weft_shm_link *link)
{
	uint64_t now = now_ns();

	if (now < link->sweep_at)
		return;
	list_for_each(node, &link->polled) {
		struct weft_shm *shm = weft_shm_polled(node);

		if (shm->active || link->nr_polled <= WEFT_ALWAYS_POLLED) {
			shm->active = false;
			shm->cooling = false;
		} else if (!shm->cooling ||
			   !READ_ONCE(shm->in->wake_consumer)) {
			shm_set_wake_flag(link, &shm->in->wake_consumer, now);
			shm->cooling = true;
		} else if (!weft_ring_ready(&shm->reader, WEFT_RING_SIZE)) {
			shm_stop_polling(shm);
			shm->parked_at = now;
			if (link->flagged_at)
				list_append(&link->parked, &shm->parked);
		}
	}
	if (!list_empty(&link->parked) &&
	    now - shm_of_parked(link->parked.next)->parked_at >= BARRIER_NS)
		shm_barrier(link);
	link->must_sweep = link->nr_polled > WEFT_ALWAYS_POLLED ||
			   !list_empty(&link->parked);
	link->sweep_at = now_ns() + RECHECK_NS;
}

/* The most milliseconds to sleep, if the rings are found empty after this. */
static int shm_sleep_limit(struct weft_shm_link *link, uint64_t now)
{
	uint64_t since = link->flagged_at;
	int ms;

	if (!since)
		return INT_MAX;
	ms = ms_until(since + RECHECK_NS, now);
	ms = ms ?: ms_until(since + BARRIER_NS, now);
	if (ms)
		return ms;
	return shm_barrier(link) ? INT_MAX : WEFT_BARRIER_MS;
}

static int shm_arm(struct weft_link *base)
{
	struct weft_shm_link *link = weft_shm_link_of(base);
	uint64_t now = now_ns();
	int ms;

	list_for_each(node, &link->polled) {
		struct weft_shm *shm = weft_shm_polled(node);

		shm_set_wake_flag(link, &shm->in->wake_consumer, now);
	}
	list_for_each(node, &link->full) {
		struct weft_shm *shm = container_of(node, struct weft_shm,
						    full);

		shm_set_wake_flag(link, &shm->out->wake_producer, now);
	}
	ms = shm_sleep_limit(link, now);

	list_for_each(node, &link->polled) {
		struct weft_shm *shm = weft_shm_polled(node);

		if (weft_ring_ready(&shm->reader, WEFT_RING_SIZE))
			ms = min_int(ms, shm->stalled ? WEFT_RETRY_MS : 0);
	}
	list_for_each(node, &link->full) {
		if (!weft_shm_has_more_room(
			    container_of(node, struct weft_shm, full)))
			continue;
		list_del_init(node);
		ms = 0;
	}
	return ms;
}

static void shm_throttle(struct weft_chan *chan, enum weft_pressure pressure)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;

	if (shm->in)
		WRITE_ONCE(shm->in->headers_only, !!pressure);
	if (shm->uses_inbox)
		weft_device_throttle(chan, pressure);
}

static void shm_used_inbox(struct weft_dev_chan *dchan)
{
	if (dchan->shm->uses_inbox)
		return;
	dchan->shm->uses_inbox = true;
	if (dchan->chan.pressure)
		weft_device_throttle(&dchan->chan, dchan->chan.pressure);
}

static void shm_close(struct weft_link *link)
{
	free(weft_shm_link_of(link)->staging);
	free(weft_shm_link_of(link));
}

static int shm_attach(struct weft_dev_chan *dchan)
{
	struct weft_shm *shm = calloc(1, sizeof(*shm));

	if (!shm)
		return -ENOMEM;
	shm->dchan = dchan;
	list_init(&shm->full);
	list_init(&shm->polled);
	list_init(&shm->parked);
	dchan->shm = shm;
	return 0;
}

static void shm_event(struct weft_dev_chan *dchan,
		      const struct weft_event *event)
{
	struct weft_shm *shm = dchan->shm;
	bool readable = !dchan->chan.error && shm_start_polling(dchan);

	if (event->type != WEFT_EVENT_GONE)
		return;
	if (readable)
		weft_shm_drain(shm, false);
	if (readable && shm->stalled)
		weft_chan_abort(&dchan->chan, -ENOMEM);
	weft_bulk_end(shm, dchan->chan.error ?: event->status);
	weft_shm_link_of(dchan->chan.link)->nr_wide -= shm->is_wide;
	shm_stop_polling(shm);
	list_del(&shm->parked);
	list_del(&shm->full);
	if (shm->in)
		weft_sys_unmap(shm->in, sizeof(*shm->in));
	if (shm->out)
		weft_sys_unmap(shm->out, sizeof(*shm->out));
	free(shm);
}

static int shm_take_record(struct weft_link *link, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival)
{
	struct weft_shm *shm = (*dchan)->shm;
	int size;

	if (!shm_start_polling(*dchan))
		return -ENOMEM;
	size = weft_ring_read(&shm->reader, WEFT_RING_SIZE, arrival);
	if (!size || shm->reader.pos != pos)
		return -EBADMSG;
	if (size < 0) {
		int ret = weft_bulk_read(shm, pos, arrival);

		if (ret == WEFT_NOT_A_MESSAGE)
			shm->reader.pos += WEFT_LINE;
		if (ret)
			return ret;
		size = WEFT_LINE;
	}
	weft_shm_consume_record(&shm->reader, weft_device_of(link->rx), arrival,
				size);
	return 0;
}

const struct weft_link_ops weft_shm_ops = {
	.connect = weft_device_connect,
	.send = weft_shm_send,
	.offer = weft_shm_offer,
	.start = weft_bulk_start,
	.throttle = shm_throttle,
	.shut = weft_device_shut,
	.progress = weft_shm_poll,
	.arm = shm_arm,
	.close = shm_close,
};

struct weft_dev_link *weft_shm_link_create(void)
{
	struct weft_shm_link *link = calloc(1, sizeof(*link));

	if (!link)
		return NULL;
	link->dlink = (struct weft_dev_link){
		.link.ops = &weft_shm_ops,
		.caps = WEFT_CAP_RMA | WEFT_CAP_URING | WEFT_CAP_ASK_STREAM |
			WEFT_CAP_BULK,
		.attach = shm_attach,
		.event = shm_event,
		.take_record = shm_take_record,
		.record_done = weft_shm_release_room,
		.used_inbox = shm_used_inbox,
	};
	list_init(&link->polled);
	list_init(&link->parked);
	list_init(&link->full);
	return &link->dlink;
}
