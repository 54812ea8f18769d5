// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One seeded run: random acts of the senders, the receiver and the module. */
#include "../clock.h"
#include "../model/model.h"
#include "world.h"

/* Polls after which the receiver has looked for idle rings at least once. */
#define IDLE_POLLS 70

static void open_world(struct world *w)
{
	const struct profile *profile = w->profile;
	struct weft_attr attr = {
		.unexpected_max = profile->flood ? 256 << 10 : 1 << 30,
	};
	weft_peer_t peer;

	model_allow_lanes(profile->lanes);
	model_set_node(0);
	CHECK_EQ(weft_open(&w->receiver, &attr), 0);
	w->nr_senders = profile->local + profile->remote;
	for (int i = 0; i < w->nr_senders; i++) {
		model_set_node(i < profile->local ? 0 : i + 1);
		CHECK_EQ(weft_open(&w->senders[i], NULL), 0);
		CHECK(!weft_peer_add(w->senders[i], weft_address(w->receiver),
				     &peer));
		CHECK(!weft_peer_add(w->receiver, weft_address(w->senders[i]),
				     &peer));
		CHECK_EQ(peer, i);
	}
	model_pause(true);
}

static void close_world(struct world *w, struct coverage *coverage)
{
	uint64_t count;

	CHECK_EQ(weft_counter(w->receiver, "lookahead.hits", &count), 0);
	coverage->lookahead_hits += count;
	CHECK(!weft_counter(w->receiver, "lane.messages_received", &count));
	coverage->by_lane += count;
	coverage->wraps += w->profile->wrap && inside_wrapped(w->receiver);
	model_pause(false);
	for (int i = 0; i < w->nr_senders; i++) {
		CHECK_EQ(weft_counter(w->senders[i], "send.stalls", &count), 0);
		coverage->stalls += count;
		coverage->deaths += w->dead[i];
		weft_close(w->senders[i]);
	}
	weft_close(w->receiver);
	CHECK_EQ(model_objects(), 0);
}

static uint64_t local_bytes_received(struct world *w)
{
	uint64_t bytes;

	CHECK_EQ(weft_counter(w->receiver, "local.bytes_received", &bytes), 0);
	return bytes;
}

/* Let all move that can.  Unless it is held back, every message then is in. */
static void settle(struct world *w)
{
	struct history *history = w->history;

	for (int idle = 0; idle < 2; idle++) {
		uint64_t received = local_bytes_received(w);
		int moved = 0;

		for (int i = 0; i < w->nr_senders; i++)
			moved += sender_poll(w, i);
		while (model_step(below(w, 16)))
			moved++;
		while (receiver_poll(w, 16))
			moved++;
		/* A local stream moves with no completion and no module. */
		if (moved || received != local_bytes_received(w))
			idle = -1;
	}
	for (int i = 0; i < history->nr_messages && !w->profile->flood; i++) {
		struct message *message = &history->messages[i];

		if (message->due < 0 && !message->is_death)
			message->due = history->nr_calls;
	}
	receiver_note(w, CALL_SETTLE);
}

static struct call *recent_call(struct world *w)
{
	int count = w->history->nr_calls;

	return &w->history->calls[below(w, 2) || count < 16 ?
					  below(w, count) :
					  count - 1 - below(w, 16)];
}

/* Long enough for idle rings to cool; never as long as a flood's grace. */
static void idle(struct world *w)
{
	if (!w->profile->flood)
		clock_advance(3000);
	for (int i = 0; i < IDLE_POLLS; i++)
		receiver_poll(w, 0);
}

static void receiver_acts(struct world *w, int burst)
{
	uint32_t dice = below(w, 100);

	if (dice < 50) {
		while (burst--)
			receiver_post(w);
	} else if (dice < 65) {
		receiver_poll(w, below(w, 17));
	} else if (dice < 80) {
		receiver_peek(w);
	} else if (dice < 92) {
		receiver_cancel(w, recent_call(w));
	} else if (dice < 96) {
		receiver_use_claim(w, recent_call(w));
	} else if (dice < 98) {
		idle(w);
	} else {
		settle(w);
	}
}

/* A broken lane comes back after a pause, which a flood's grace is short of. */
static void disturb_lanes(struct world *w)
{
	if (chance(w, 90)) {
		model_check_lanes();
		return;
	}
	model_break_lanes();
	if (w->profile->flood)
		return;
	settle(w);
	clock_advance(1100000);
}

static void others_act(struct world *w, int burst)
{
	int sender = below(w, w->nr_senders);
	uint32_t dice = below(w, 1000);

	if (dice < 400) {
		while (burst--)
			sender_send(w, sender);
	} else if (dice < 500) {
		sender_poll(w, sender);
	} else if (dice < 520 && w->profile->lanes) {
		disturb_lanes(w);
	} else if (dice < 994) {
		for (burst = 1 + below(w, 2 * burst); burst; burst--)
			model_step(below(w, 16));
	} else if (w->profile->deaths) {
		sender_kill(w, sender);
	}
}

/* Receive every message, and then cancel what is still posted. */
static void finish(struct world *w)
{
	struct history *history = w->history;
	struct call *last;

	for (int i = 0; i < history->nr_calls; i++)
		receiver_use_claim(w, &history->calls[i]);
	for (uint32_t space = 0; space < 2;) {
		for (int i = 0; i < 32; i++)
			receiver_post_any(w, space ? WEFT_UNTAGGED : 0);
		last = &history->calls[history->nr_calls - 1];
		settle(w);
		/* In a flood, one kind of message holds up the other. */
		space = last->pending ? space + 1 : 0;
	}
	for (int i = 0; i < history->nr_messages; i++) {
		struct message *message = &history->messages[i];

		CHECK(!message->pending || w->dead[message->sender]);
		if (message->due < 0)
			message->due = history->nr_calls - 1;
	}
	for (int i = 0; i < history->nr_calls; i++)
		receiver_cancel(w, &history->calls[i]);
	settle(w);
	for (int i = 0; i < history->nr_calls; i++)
		CHECK(!history->calls[i].pending);
}

static void warp(struct world *w)
{
	for (int i = 0; i < 4 * w->nr_senders; i++)
		sender_send(w, i % w->nr_senders);
	settle(w);
	inside_warp(w->receiver);
	for (int i = 0; i < w->nr_senders; i++)
		inside_warp(w->senders[i]);
}

static void earn_lanes(struct world *w)
{
	for (int i = 0; i < 16 * w->nr_senders; i++) {
		receiver_post_any(w, 0);
		sender_send(w, i % w->nr_senders);
		settle(w);
	}
}

void run_traffic(const struct profile *profile, uint64_t seed,
		 struct history *history, struct coverage *coverage)
{
	struct world w = { .profile = profile,
			   .history = history,
			   .random = seed };
	int presence = 0;

	*history = (struct history){
		.messages = malloc(MAX_ENTRIES * sizeof(struct message)),
		.calls = malloc(MAX_ENTRIES * sizeof(struct call)),
	};
	CHECK(history->messages && history->calls);
	open_world(&w);
	settle(&w);
	if (profile->wrap)
		warp(&w);
	if (profile->lanes)
		earn_lanes(&w);
	for (int i = 0; i < profile->steps; i++) {
		int burst = chance(&w, 85) ? 1 : 1 + below(&w, profile->burst);

		/* The receiver has spells of being busy and of being away. */
		if (i % 32 == 0)
			presence = below(&w, 4) * 20;
		if (chance(&w, presence))
			receiver_acts(&w, burst);
		else
			others_act(&w, burst);
		inside_observe(w.receiver, coverage);
	}
	finish(&w);
	close_world(&w, coverage);
}
