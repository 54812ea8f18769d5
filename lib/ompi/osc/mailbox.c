// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts of many short blocks, in an epoch that the target ends too. */
#include "area.h"
#include "control.h"
#include "mailbox.h"
#include "remote.h"

/* An origin reserves at most this much at a time. */
#define LETTER_SIZE (64U << 10)

/**
 * struct mail_run - blocks of one length at equal steps
 * @addr: of the first, in the target
 * @stride: from one to the next
 * @len: of each
 * @count: how many
 * @bytes: theirs, padded to a whole word
 */
struct mail_run {
	uint64_t addr;
	uint64_t stride;
	uint32_t len;
	uint32_t count;
	char bytes[];
};

typedef int (*mail_block_fn)(struct osc_batch *batch, uint64_t addr,
			     const char *bytes, size_t len);

static size_t run_size(const struct mail_run *run)
{
	return sizeof(*run) + (((size_t)run->len * run->count + 7) & -8UL);
}

static int mail_visit_blocks(const char *mail, size_t size,
			     struct osc_batch *batch, mail_block_fn fn)
{
	struct mail_run run;
	int err = MPI_SUCCESS;

	for (size_t at = 0; at < size && !err; at += run_size(&run)) {
		const char *bytes = mail + at + sizeof(run);

		if (size - at < sizeof(run))
			return MPI_ERR_INTERN;
		memcpy(&run, mail + at, sizeof(run));
		if (run_size(&run) > size - at)
			return MPI_ERR_INTERN;
		for (size_t i = 0; i < run.count && !err; i++)
			err = fn(batch, run.addr + i * run.stride,
				 bytes + i * run.len, run.len);
	}
	return err;
}

/* Makes @area hold @addr, and shortens *@len to what lies within it. */
static int mail_find_area(struct osc_target *target, uint64_t addr, size_t *len,
			  struct osc_area *area)
{
	int err = osc_area_rest(area, addr) ? MPI_SUCCESS :
					      osc_area_find(target, addr, area);

	if (err)
		return err;
	*len = osc_min(*len, osc_area_rest(area, addr));
	return area->writable ? MPI_SUCCESS : MPI_ERR_ACCESS;
}

static bool run_continues(const struct mail_run *run, uint64_t addr, size_t len)
{
	return run->len == len &&
	       (run->count == 1 ||
		addr == run->addr + run->count * run->stride);
}

/* Fill a letter with some of the next *@len bytes, and subtract those. */
static int letter_write(struct osc_target *target, struct osc_cursor *remote,
			struct osc_cursor *local, size_t *len, char *letter,
			size_t *size)
{
	struct mail_run *run = NULL;
	struct osc_area area = {};

	for (*size = 0; *len && *size + sizeof(*run) < LETTER_SIZE;) {
		size_t room = LETTER_SIZE - *size - sizeof(*run);
		size_t part = osc_cursor_peek(remote, osc_min(*len, room));
		int err = mail_find_area(target, remote->at, &part, &area);

		if (err)
			return err;
		if (!run || !run_continues(run, remote->at, part)) {
			run = (struct mail_run *)(letter + *size);
			*run = (struct mail_run){ remote->at, .len = part };
		} else if (run->count == 1) {
			run->stride = remote->at - run->addr;
		}
		osc_cursor_gather(local, run->bytes + run->count++ * part,
				  part);
		osc_cursor_take(remote, part);
		*len -= part;
		*size = (char *)run - letter + run_size(run);
	}
	return MPI_SUCCESS;
}

static int mail_put_block(struct osc_batch *batch, uint64_t addr,
			  const char *bytes, size_t len)
{
	struct osc_cursor remote, local;

	osc_cursor_on_bytes(&remote, addr, len);
	osc_cursor_on_bytes(&local, (uintptr_t)bytes, len);
	return osc_remote_post(batch, &remote, &local, len, WEFT_PUT);
}

/* Those that get room are the first to ask, so the mail has no holes. */
static int letter_send(struct osc_target *target, const char *letter,
		       size_t size, bool *full)
{
	struct osc_batch batch;
	int err, ended;
	uint64_t at;

	osc_batch_init(&batch, target);
	osc_control_add(&batch, OSC_CONTROL(mail_reserved), size, &at);
	err = osc_batch_wait(&batch);
	if (err)
		return err;
	if (target->epoch != OSC_EPOCH_STARTED)
		target->window->fence_mail = true;

	*full = at > OSC_MAILBOX_SIZE - size;
	if (*full) {
		err = mail_visit_blocks(letter, size, &batch, mail_put_block);
		ended = osc_batch_wait(&batch);
		return err ?: ended;
	}
	err = osc_control_write(target, OSC_CONTROL(mailbox) + at, letter,
				size);
	if (!err)
		osc_control_add(&target->batch, OSC_CONTROL(mail_written), size,
				NULL);
	return err;
}

int osc_mailbox_put(struct osc_target *target, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t *len)
{
	char *letter = malloc(LETTER_SIZE);
	int err = letter ? MPI_SUCCESS : MPI_ERR_NO_MEM;
	bool full = false;
	size_t size;

	while (*len && !full && !err) {
		err = letter_write(target, remote, local, len, letter, &size);
		err = err ?: letter_send(target, letter, size, &full);
	}
	free(letter);
	return err;
}

/* No block spans two areas. */
static int mail_store_block(struct osc_batch *batch, uint64_t addr,
			    const char *bytes, size_t len)
{
	struct osc_area area = {};
	size_t within = len;
	int err = mail_find_area(batch->target, addr, &within, &area);

	if (err || within < len)
		return err ?: MPI_ERR_RMA_RANGE;
	osc_copy((void *)(uintptr_t)addr, bytes, len);
	return MPI_SUCCESS;
}

int osc_mailbox_deliver(struct osc_window *window)
{
	struct osc_control *control = window->control;
	struct osc_target *self;
	size_t size;
	int err;

	if (!__atomic_load_n(&control->mail_reserved, __ATOMIC_ACQUIRE))
		return MPI_SUCCESS;
	err = osc_target_get(window, ompi_comm_rank(window->comm), &self);
	if (err)
		return err;
	size = osc_min(control->mail_written, OSC_MAILBOX_SIZE);
	osc_window_enter(window);
	err = osc_areas_refresh(self);
	err = err   ?:
		      mail_visit_blocks((char *)control->mailbox, size,
					&self->batch, mail_store_block);
	osc_window_leave(window);
	control->mail_written = 0;
	__atomic_store_n(&control->mail_reserved, 0, __ATOMIC_RELEASE);
	return err;
}
