// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The areas of a window.  A dynamic window lists its attachments in its
 * segment, where origins search them without the target's program.
 */
#include <errno.h>

#include "area.h"
#include "control.h"
#include "ticket.h"

#define ATTACH_LOCK OSC_CONTROL(attach_lock)
#define CACHED_AREAS 8
/* A search reads this many attachments at once. */
#define AREAS_PER_READ 128

/**
 * struct osc_area_cache - the attachments of a target that were used last
 * @nr_detaches: the target's, before any of them was read
 * @next: the one to replace
 * @areas: those not in use have no length
 */
struct osc_area_cache {
	uint64_t nr_detaches;
	unsigned int next;
	struct osc_area areas[CACHED_AREAS];
};

int osc_area_register(struct osc_window *window, struct osc_area *area)
{
	void *base = (void *)(uintptr_t)area->base;
	int err;

	if (!area->len)
		return MPI_SUCCESS;
	if (weft_ompi_on_device(base)) {
		opal_output(0, "weft: a window must be in host memory");
		return MPI_ERR_BUFFER;
	}
	err = weft_register(weft_ompi_ep, base, area->len,
			    WEFT_GET | WEFT_PUT | WEFT_ATOMIC, &area->key);
	area->writable = !err;
	/* A program may expose its constants. */
	if (err == -EFAULT)
		err = weft_register(weft_ompi_ep, base, area->len, WEFT_GET,
				    &area->key);
	return osc_own_error(window, err);
}

void osc_area_deregister(const struct osc_area *area)
{
	if (area->key)
		weft_deregister(weft_ompi_ep, area->key);
}

/* How many of @count areas, in order of address, start at or below @addr. */
static size_t areas_up_to(const struct osc_area *areas, size_t count,
			  uint64_t addr)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (areas[middle].base <= addr)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static int attachment_insert(struct osc_window *window, struct osc_area *area)
{
	struct osc_area *areas = window->control->attachments;
	size_t count = window->control->nr_attachments;
	size_t at = areas_up_to(areas, count, area->base);

	if (count >= OSC_ATTACHMENTS_MAX) {
		opal_output(0, "weft: a window takes at most %u attachments",
			    OSC_ATTACHMENTS_MAX);
		return MPI_ERR_RMA_ATTACH;
	}
	if ((at && osc_area_rest(&areas[at - 1], area->base)) ||
	    (at < count && osc_area_rest(area, areas[at].base)) ||
	    osc_area_register(window, area))
		return MPI_ERR_RMA_ATTACH;
	memmove(&areas[at + 1], &areas[at], (count - at) * sizeof(*areas));
	areas[at] = *area;
	window->control->nr_attachments++;
	return MPI_SUCCESS;
}

static int attachment_add(struct osc_window *window, struct osc_area *area)
{
	if (area->len)
		return attachment_insert(window, area);
	window->nr_empty++;
	return MPI_SUCCESS;
}

static int attachment_remove(struct osc_window *window, struct osc_area *area)
{
	struct osc_area *areas = window->control->attachments;
	size_t count = window->control->nr_attachments;
	size_t at = areas_up_to(areas, count, area->base);

	if (!at || areas[at - 1].base != area->base) {
		if (!window->nr_empty)
			return MPI_ERR_BASE;
		window->nr_empty--;
		return MPI_SUCCESS;
	}
	osc_area_deregister(&areas[at - 1]);
	memmove(&areas[at - 1], &areas[at], (count - at) * sizeof(*areas));
	window->control->nr_attachments--;
	__atomic_add_fetch(&window->control->nr_detaches, 1, __ATOMIC_SEQ_CST);
	return MPI_SUCCESS;
}

static int attachments_change(ompi_win_t *win, const void *base, size_t size,
			      int (*change)(struct osc_window *window,
					    struct osc_area *area))
{
	struct osc_area area = { .base = (uintptr_t)base, .len = size };
	struct osc_window *window = osc_window_of(win);
	struct osc_target *self;
	int err;

	if (!osc_window_is_dynamic(window))
		return MPI_ERR_RMA_FLAVOR;
	err = osc_target_get(window, ompi_win_rank(win), &self);
	err = err ?: osc_ticket_acquire(self, ATTACH_LOCK, OSC_LOCK_WRITE);
	if (err)
		return err;
	err = change(window, &area);
	osc_ticket_leave(&window->control->attach_lock);
	return err;
}

int osc_attach(ompi_win_t *win, void *base, size_t size)
{
	return attachments_change(win, base, size, attachment_add);
}

int osc_detach(ompi_win_t *win, const void *base)
{
	return attachments_change(win, base, 0, attachment_remove);
}

void osc_detach_all(struct osc_window *window)
{
	for (size_t i = 0; i < window->control->nr_attachments; i++)
		osc_area_deregister(&window->control->attachments[i]);
}

/*
 * A target may detach memory, attach it again under a new key and tell the
 * origin so, all within one epoch.
 */
int osc_areas_refresh(struct osc_target *target)
{
	struct osc_batch batch;
	uint64_t nr_detaches;
	int err;

	if (!osc_window_is_dynamic(target->window))
		return MPI_SUCCESS;
	if (!target->attachments)
		target->attachments = calloc(1, sizeof(*target->attachments));
	if (!target->attachments)
		return MPI_ERR_NO_MEM;
	osc_batch_init(&batch, target);
	osc_control_load(&batch, OSC_CONTROL(nr_detaches), &nr_detaches);
	err = osc_batch_wait(&batch);
	if (!err && nr_detaches != target->attachments->nr_detaches)
		*target->attachments =
			(struct osc_area_cache){ .nr_detaches = nr_detaches };
	return err;
}

static int attachments_read(struct osc_target *target, size_t first,
			    size_t count, struct osc_area *areas)
{
	return osc_control_read(target, OSC_CONTROL(attachments[first]), areas,
				count * sizeof(*areas));
}

/* The caller holds the target's lock of attachments. */
static int attachments_search(struct osc_target *target, uint64_t addr,
			      struct osc_area *area)
{
	struct osc_area areas[AREAS_PER_READ];
	uint64_t low = 0, high, at;
	int err = osc_control_read(target, OSC_CONTROL(nr_attachments), &high,
				   sizeof(high));

	if (!err && high > OSC_ATTACHMENTS_MAX)
		return MPI_ERR_INTERN;
	while (!err && high - low > AREAS_PER_READ) {
		at = (low + high) / 2;
		err = attachments_read(target, at, 1, areas);
		if (!err && areas[0].base <= addr)
			low = at;
		else
			high = at;
	}
	err = err ?: attachments_read(target, low, high - low, areas);
	if (err)
		return err;
	at = areas_up_to(areas, high - low, addr);
	if (!at || !osc_area_rest(&areas[at - 1], addr))
		return MPI_ERR_RMA_RANGE;
	*area = areas[at - 1];
	return MPI_SUCCESS;
}

static int attachment_find(struct osc_target *target, uint64_t addr,
			   struct osc_area *area)
{
	struct osc_area_cache *cache = target->attachments;
	int err, released;

	for (int i = 0; i < CACHED_AREAS; i++) {
		*area = cache->areas[i];
		if (osc_area_rest(area, addr))
			return MPI_SUCCESS;
	}
	err = osc_ticket_acquire(target, ATTACH_LOCK, OSC_LOCK_READ);
	if (err)
		return err;
	err = attachments_search(target, addr, area);
	released = osc_ticket_release(target, ATTACH_LOCK, OSC_LOCK_READ);
	if (!err)
		cache->areas[cache->next++ % CACHED_AREAS] = *area;
	return err ?: released;
}

int osc_area_find(struct osc_target *target, uint64_t addr,
		  struct osc_area *area)
{
	if (osc_window_is_dynamic(target->window))
		return attachment_find(target, addr, area);
	*area = target->area;
	return osc_area_rest(area, addr) ? MPI_SUCCESS : MPI_ERR_RMA_RANGE;
}
