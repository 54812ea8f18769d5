// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Accumulates of a few aligned words, on memory that is not mapped. */
#include "area.h"
#include "words.h"

/* With the release of the lock, they fit what weft has under way to a peer. */
#define QUEUED_WORDS 60
#define WORDS_PER_CALL 8
/* In place of an enum weft_atomic_op: load the word, reduce it and swap it. */
#define WORD_BY_PARTS (-1)

union word_value {
	uint32_t narrow;
	uint64_t wide;
};

/**
 * struct word_update - an accumulate of one word
 * @key: of its region
 * @offset: in that
 * @operand: the origin's
 * @other: what to compare the word with; or by parts, what was loaded
 * @result: gets the old value, unless it is NULL
 * @op: MPI's operation
 * @element: MPI's type
 * @atomic: weft's operation, or WORD_BY_PARTS
 * @size: 4 or 8
 */
struct word_update {
	uint64_t key;
	uint64_t offset;
	union word_value operand;
	union word_value other;
	void *result;
	MPI_Op op;
	ompi_datatype_t *element;
	int16_t atomic;
	uint16_t size;
};

struct osc_word_queue {
	unsigned int count;
	bool has_parts;
	struct word_update words[QUEUED_WORDS];
};

static bool buffer_is_plain(const struct osc_buffer *buffer, size_t len)
{
	return !buffer->count || (osc_type_is_basic(buffer->type) &&
				  osc_buffer_len(buffer) >= len &&
				  !weft_ompi_on_device((void *)buffer->addr));
}

bool osc_words_suit(const struct osc_access *access,
		    const struct osc_update *update)
{
	size_t size = update->element->super.size;

	return (size == sizeof(uint32_t) || size == sizeof(uint64_t)) &&
	       update->len <= WORDS_PER_CALL * size &&
	       !(access->buffer.addr & (size - 1)) &&
	       osc_type_is_basic(access->buffer.type) &&
	       buffer_is_plain(&update->origin, update->len) &&
	       buffer_is_plain(&update->result, update->len);
}

static int16_t atomic_for(const struct osc_update *update)
{
	if (update->compare)
		return WEFT_COMPARE_SWAP;
	if (!update->origin.count)
		return WEFT_LOAD;
	if (update->op == MPI_REPLACE)
		return WEFT_SWAP;
	if (update->op == MPI_SUM && osc_type_is_integer(update->element))
		return WEFT_FETCH_ADD;
	if (update->op == MPI_BAND)
		return WEFT_FETCH_AND;
	if (update->op == MPI_BOR)
		return WEFT_FETCH_OR;
	return update->op == MPI_BXOR ? WEFT_FETCH_XOR : WORD_BY_PARTS;
}

static uint64_t word_number(const struct word_update *word,
			    union word_value value)
{
	return word->size == sizeof(value.wide) ? value.wide : value.narrow;
}

static void word_post(struct osc_batch *batch, const struct word_update *word,
		      uint16_t atomic, union word_value operand, void *old)
{
	struct weft_rma rma = { .iov = &(struct iovec){ old, word->size },
				.iov_count = !!old,
				.key = word->key,
				.offset = word->offset,
				.data = word_number(word, operand),
				.compare = word_number(word, word->other),
				.op = atomic,
				.size = word->size };

	osc_batch_post(batch, &rma, WEFT_ATOMIC | WEFT_MORE);
}

static int words_load(struct osc_batch *batch, struct osc_word_queue *queue)
{
	for (unsigned int i = 0; i < queue->count; i++) {
		struct word_update *word = &queue->words[i];

		if (word->atomic == WORD_BY_PARTS)
			word_post(batch, word, WEFT_LOAD, word->operand,
				  &word->other);
	}
	return osc_batch_wait(batch);
}

static void word_finish(struct osc_batch *batch, struct word_update *word)
{
	if (word->atomic != WORD_BY_PARTS) {
		word_post(batch, word, word->atomic, word->operand,
			  word->result);
		return;
	}
	if (word->result)
		osc_copy(word->result, &word->other, word->size);
	osc_reduce(word->op, word->element, &word->operand, &word->other,
		   word->size);
	word_post(batch, word, WEFT_SWAP, word->other, NULL);
}

static int words_execute(struct osc_target *target,
			 struct osc_word_queue *queue)
{
	enum osc_lock_mode mode = queue->has_parts ? OSC_LOCK_WRITE :
						     OSC_LOCK_READ;
	int err = osc_update_lock(target, mode), released;
	struct osc_batch batch;

	if (err)
		return err;
	osc_batch_init(&batch, target);
	if (queue->has_parts)
		err = words_load(&batch, queue);
	for (unsigned int i = 0; i < queue->count && !err; i++)
		word_finish(&batch, &queue->words[i]);
	released = osc_update_unlock(&batch, mode);
	return err ?: released;
}

int osc_words_run(struct osc_target *target)
{
	struct osc_word_queue *queue = target->words;
	int err;

	if (!queue)
		return MPI_SUCCESS;
	target->words = NULL;
	err = words_execute(target, queue);
	free(queue);
	return err;
}

/* All loads by parts come first, so they would miss an earlier update. */
static bool queue_takes(const struct osc_word_queue *queue,
			const struct word_update *word)
{
	if (queue->count == QUEUED_WORDS)
		return false;
	for (unsigned int i = 0;
	     word->atomic == WORD_BY_PARTS && i < queue->count; i++) {
		const struct word_update *old = &queue->words[i];

		if (old->key == word->key &&
		    old->offset < word->offset + word->size &&
		    word->offset < old->offset + old->size)
			return false;
	}
	return true;
}

static int word_enqueue(struct osc_target *target, struct word_update *word,
			uint64_t addr)
{
	struct osc_area area;
	int err = osc_area_find(target, addr, &area);

	if (err || osc_area_rest(&area, addr) < word->size)
		return err ?: MPI_ERR_RMA_RANGE;
	word->key = area.key;
	word->offset = addr - area.base;
	if (target->words && !queue_takes(target->words, word))
		err = osc_words_run(target);
	if (err)
		return err;
	if (!target->words) {
		target->words = malloc(sizeof(*target->words));
		if (!target->words)
			return MPI_ERR_NO_MEM;
		target->words->count = 0;
		target->words->has_parts = false;
	}
	target->words->has_parts |= word->atomic == WORD_BY_PARTS;
	target->words->words[target->words->count++] = *word;
	return MPI_SUCCESS;
}

int osc_words_add(const struct osc_access *access,
		  const struct osc_update *update)
{
	struct word_update word = { .op = update->op,
				    .element = update->element,
				    .atomic = atomic_for(update),
				    .size = update->element->super.size };
	int err = MPI_SUCCESS;

	if (update->compare)
		osc_copy(&word.other, update->compare, word.size);
	for (size_t at = 0; at < update->len && !err; at += word.size) {
		if (update->origin.count)
			osc_copy(&word.operand,
				 (void *)(update->origin.addr + at), word.size);
		if (update->result.count)
			word.result = (void *)(update->result.addr + at);
		err = word_enqueue(access->target, &word,
				   access->buffer.addr + at);
	}
	return err;
}
