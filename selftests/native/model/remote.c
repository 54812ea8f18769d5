// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The wire.  All that travels to one end of a channel has that end as queue. */
#include <linux/minmax.h>

#include "internal.h"

static void deliver_record(struct job *job)
{
	if (job->chan->error)
		obj_put(job->notice);
	else
		report_record(job->chan, job->notice);
}

static void remote_post(struct chan *chan, const struct weft_record *rec,
			const void *payload)
{
	struct notice *notice;

	notice = obj_new(sizeof(*notice) + rec->len, OBJ_PLAIN);
	notice->rec = *rec;
	memcpy(notice->payload, payload, rec->len);
	job_add(chan->peer, chan->peer, deliver_record)->notice = notice;
}

void remote_send(struct chan *chan, const struct weft_record *rec,
		 const void *payload)
{
	if (!chan->peer)
		return;
	lane_flush(chan, false);
	assert(chan->tx_credit >= WEFT_RECORD_SIZE(rec->len));
	chan->tx_credit -= WEFT_RECORD_SIZE(rec->len);
	remote_post(chan, rec, payload);
}

/* A record of the module's own, which takes none of the library's credit. */
void remote_repeat(struct chan *chan, const struct weft_record *rec,
		   const void *payload)
{
	chan->tx_inflight += WEFT_RECORD_SIZE(rec->len);
	remote_post(chan, rec, payload);
}

static void deliver_credit(struct job *job)
{
	u32 own = min_t(u32, job->chan->tx_inflight, job->credit.value);

	if (job->chan->error)
		return;
	job->chan->tx_inflight -= own;
	job->credit.value -= own;
	job->chan->tx_credit += job->credit.value;
	report_event(job->chan->ctx, job->credit);
}

/* Return credit, if at least @least bytes are owed. */
void remote_credit(struct chan *chan, u32 least)
{
	struct weft_event credit = {
		.type = WEFT_EVENT_CREDIT,
		.status = chan->throttle == WEFT_THROTTLE_HEADERS,
		.value = chan->rx_owed,
	};

	if (!chan->peer || chan->throttle == WEFT_THROTTLE_HOLD ||
	    chan->rx_owed < least)
		return;
	credit.id = chan->peer->id;
	chan->rx_owed = 0;
	job_add(chan->peer, chan->peer, deliver_credit)->credit = credit;
}
