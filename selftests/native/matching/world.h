/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The endpoints of one run, and the single things that they can do. */
#ifndef WEFT_WORLD_H
#define WEFT_WORLD_H

#include "history.h"

/* The most messages, and the most calls, in one history. */
#define MAX_ENTRIES 50000

/* Each sender's one peer is the receiver; sender N is the receiver's peer N. */
struct world {
	const struct profile *profile;
	struct history *history;
	uint64_t random;
	struct weft_ep *receiver;
	struct weft_ep *senders[MAX_SENDERS];
	bool dead[MAX_SENDERS];
	int nr_senders;
};

static inline uint32_t below(struct world *w, uint32_t bound)
{
	return draw(&w->random, bound);
}

static inline bool chance(struct world *w, int percent)
{
	return below(w, 100) < percent;
}

static inline size_t random_size(struct world *w)
{
	uint32_t most = MAX_LARGE;

	if (chance(w, w->profile->huge))
		most = chance(w, 50) ? MAX_MESSAGE / 4 : MAX_MESSAGE;
	if (chance(w, w->profile->large))
		return WEFT_INJECT_MAX + 1 + below(w, most - WEFT_INJECT_MAX);
	if (chance(w, 3))
		return WEFT_INJECT_MAX - below(w, 2);
	return below(w, chance(w, 85) ? 48 : WEFT_INJECT_MAX);
}

/* Tags differ in their lowest bits and in their highest. */
static inline uint64_t spread(uint64_t bits)
{
	return bits >> 1 | bits << 63;
}

static inline uint32_t random_segments(struct world *w)
{
	return chance(w, 80) ? 1 : 1 + below(w, MAX_SEGMENTS);
}

/* sender.c */
void sender_send(struct world *w, int sender);
int sender_poll(struct world *w, int sender);
void sender_kill(struct world *w, int sender);

/* receiver.c */
struct call *receiver_note(struct world *w, enum call_type type);
void receiver_post(struct world *w);
void receiver_post_any(struct world *w, uint32_t flags);
void receiver_peek(struct world *w);
void receiver_use_claim(struct world *w, struct call *call);
void receiver_cancel(struct world *w, struct call *call);
int receiver_poll(struct world *w, int max);

#endif /* WEFT_WORLD_H */
