// SPDX-License-Identifier: GPL-2.0
/*
 * Match unread records against the receives in the match table, while the
 * program is away.  User space can write all that this reads, so each field is
 * read once, and nothing here is more than a hint until the caller checks it.
 */
#include <linux/atomic.h>
#include <linux/minmax.h>

#include "match.h"

/* Records for each hold of the match lock. */
#define BATCH 32
/* A library that wins this many races is busy reading the rings anyway. */
#define LOCK_TRIES 16

static bool match_trylock(struct weft_match_table *match_table)
{
	u32 seen = 0;
	int i;

	for (i = 0; i < LOCK_TRIES; i++) {
		u32 want = seen ? seen | WEFT_MATCH_LOCK_AGAIN :
				  WEFT_MATCH_LOCK_KERNEL;
		u32 old = cmpxchg(&match_table->match_lock, seen, want);

		if (old == seen)
			return !seen;
		seen = old;
	}
	return false;
}

/* The oldest slot that matches, and its flags. */
static u32 match_find_slot(struct weft_match_table *match_table, u32 space,
			   u64 tag, u64 source, u32 *flags)
{
	u32 nr = min_t(u32, READ_ONCE(match_table->nr_slots), WEFT_NR_SLOTS);
	u32 i;

	for (i = 0; i < nr; i++) {
		struct weft_match_slot *slot = &match_table->slots[i];
		u64 from;

		*flags = READ_ONCE(slot->flags);
		if ((*flags & ~(WEFT_SLOT_MULTI | WEFT_SLOT_PACKED)) !=
		    (WEFT_SLOT_POSTED | space))
			continue;
		if ((READ_ONCE(slot->tag) ^ tag) & ~READ_ONCE(slot->ignore))
			continue;
		from = READ_ONCE(slot->source);
		if (!from || from == source)
			return i;
	}
	return WEFT_MATCH_NO_SLOT;
}

/*
 * Only the library knows when a multi-receive buffer fills, so from the first
 * record that reaches one, all matching in that space is left to it.
 */
static u32 match_record(struct weft_matcher *matcher, u32 space, u64 tag,
			u64 source, u32 *flags)
{
	u32 slot;

	if (matcher->stopped & (1U << space))
		return WEFT_MATCH_NO_SLOT;
	slot = match_find_slot(matcher->match_table, space, tag, source, flags);
	if (slot != WEFT_MATCH_NO_SLOT && (*flags & WEFT_SLOT_MULTI)) {
		matcher->stopped |= 1U << space;
		return WEFT_MATCH_NO_SLOT;
	}
	return slot;
}

static void match_describe_rndv(struct weft_rndv_desc *desc,
				const struct weft_record *rec,
				const struct weft_match_slot *slot)
{
	const struct weft_rts *rts = (const void *)(rec + 1);
	u64 len = READ_ONCE(rts->len);

	desc->handle = READ_ONCE(rts->handle);
	desc->id = READ_ONCE(slot->id);
	desc->buffer.addr = READ_ONCE(slot->buffer.addr);
	desc->buffer.len = READ_ONCE(slot->buffer.len);
	desc->buffer.segments = READ_ONCE(slot->buffer.segments);
	desc->buffer.reserved = READ_ONCE(slot->buffer.reserved);
	desc->len = min_t(u64, len, desc->buffer.len);
	desc->wants_stream = false;
}

static enum weft_match_result match_step(struct weft_matcher *matcher,
					 const struct weft_ring_scan *scan,
					 struct weft_rndv_desc *desc)
{
	struct weft_match_table *match_table = matcher->match_table;
	u32 pos = scan->cursor->pos, at = pos & (scan->size - 1);
	const struct weft_record *rec = (const void *)(scan->records + at);
	struct weft_match_log_entry entry = { .ring = scan->ring, .pos = pos };
	u32 type, len, number, space, flags = 0;
	bool is_message;
	u64 source;

	/* Pairs with the producer's release of the stamp. */
	if (smp_load_acquire(&rec->stamp) != WEFT_STAMP(pos))
		return WEFT_MATCH_END;
	type = READ_ONCE(rec->type);
	if (type == WEFT_RECORD_WRAP) {
		scan->cursor->pos += scan->size - at;
		return WEFT_MATCH_MORE;
	}
	if (type < WEFT_RECORD_EAGER || type > WEFT_RECORD_PART)
		return WEFT_MATCH_END;

	len = READ_ONCE(rec->len);
	desc->channel = scan->ring == WEFT_MATCH_LOG_INBOX ?
				READ_ONCE(rec->channel) :
				scan->ring;
	source = scan->source(scan->arg, desc->channel);
	if (!source || WEFT_RECORD_SIZE(len) > scan->size - at ||
	    matcher->log_len == WEFT_MATCH_LOG_SIZE)
		return WEFT_MATCH_END;

	number = READ_ONCE(rec->number);
	space = READ_ONCE(rec->flags) & WEFT_SPACE_MASK;
	is_message = space != WEFT_SPACE_STREAM &&
		     !(number && scan->is_duplicate &&
		       scan->is_duplicate(scan->arg, desc->channel, number));
	entry.slot = WEFT_MATCH_NO_SLOT;
	if (is_message)
		entry.slot = match_record(matcher, space, READ_ONCE(rec->tag),
					  source, &flags);
	if (entry.slot != WEFT_MATCH_NO_SLOT) {
		WRITE_ONCE(match_table->slots[entry.slot].flags, 0);
		entry.started = type == WEFT_RECORD_RTS &&
				!(flags & WEFT_SLOT_PACKED);
	} else if (is_message && READ_ONCE(match_table->crowded)) {
		return WEFT_MATCH_END;
	}
	match_table->log[matcher->log_len++] = entry;
	scan->cursor->pos += WEFT_RECORD_SIZE(len);
	if (!entry.started)
		return WEFT_MATCH_MORE;
	match_describe_rndv(desc, rec, &match_table->slots[entry.slot]);
	return WEFT_MATCH_START;
}

enum weft_match_result weft_match_ahead(struct weft_matcher *matcher,
					const struct weft_ring_scan *scan,
					struct weft_rndv_desc *desc)
{
	enum weft_match_result result = WEFT_MATCH_MORE;
	struct weft_match_table *match_table = matcher->match_table;
	struct weft_scan_cursor *cursor = scan->cursor;
	int i;

	if (!match_trylock(match_table))
		return WEFT_MATCH_END;

	if (!READ_ONCE(match_table->log_len)) {
		matcher->epoch++;
		matcher->log_len = 0;
		matcher->stopped = 0;
	}
	if (cursor->epoch != matcher->epoch) {
		cursor->epoch = matcher->epoch;
		cursor->pos = READ_ONCE(*scan->tail) & ~(WEFT_LINE - 1U);
	}
	for (i = 0; i < BATCH && result == WEFT_MATCH_MORE; i++)
		result = match_step(matcher, scan, desc);

	WRITE_ONCE(match_table->log_len, matcher->log_len);
	/* Pairs with the library's acquiring exchange. */
	smp_store_release(&match_table->match_lock, 0);
	return result;
}
