// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters. */
#include "ofi.h"

struct goal {
	struct wfi_cntr *cntr;
	uint64_t value;
	uint64_t error_changes;
};

static uint64_t cntr_read_field(struct wfi_cntr *cntr, const uint64_t *field,
				uint64_t *seen)
{
	struct wfi_domain *domain = cntr->domain;
	uint64_t value;
	bool idle;

	wfi_lock(domain);
	wfi_drain(domain);
	value = *field;
	idle = value == *seen;
	*seen = value;
	if (field == &cntr->errors)
		cntr->unreported = 0;
	if (idle)
		wfi_unlock_idle(domain);
	else
		wfi_unlock(domain);
	return value;
}

static int cntr_change_field(struct wfi_cntr *cntr, uint64_t *field,
			     uint64_t value, bool add)
{
	wfi_lock(cntr->domain);
	if (add)
		value += *field;
	if (field == &cntr->errors) {
		cntr->error_changes += value != cntr->errors;
		if (!add)
			cntr->unreported = 0;
	}
	*field = value;
	wfi_wake_all(cntr->domain);
	wfi_unlock(cntr->domain);
	return 0;
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_read_field(cntr, &cntr->value, &cntr->value_seen);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_read_field(cntr, &cntr->errors, &cntr->errors_seen);
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_change_field(cntr, &cntr->value, value, true);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_change_field(cntr, &cntr->value, value, false);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_change_field(cntr, &cntr->errors, value, true);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	return cntr_change_field(cntr, &cntr->errors, value, false);
}

void wfi_cntr_count_failure(struct wfi_cntr *cntr)
{
	cntr->errors++;
	cntr->error_changes++;
	cntr->unreported++;
}

/* The program has read the failure's entry from a completion queue. */
void wfi_cntr_failure_reported(struct wfi_cntr *cntr)
{
	if (cntr->unreported)
		cntr->unreported--;
}

/* Since the program last looked, or was told to look by fi_trywait(). */
bool wfi_cntr_changed(void *arg)
{
	struct wfi_cntr *cntr = arg;
	bool changed = cntr->value != cntr->value_seen ||
		       cntr->errors != cntr->errors_seen;

	cntr->value_seen = cntr->value;
	cntr->errors_seen = cntr->errors;
	return changed;
}

/*
 * The progress thread may count a failure just before the wait that it ought to
 * end. So one that the program has not heard of counts as a change too.
 */
static bool cntr_wait_is_over(void *arg)
{
	const struct goal *goal = arg;

	return goal->cntr->value >= goal->value ||
	       goal->cntr->error_changes != goal->error_changes ||
	       goal->cntr->unreported || goal->cntr->domain->broken;
}

static int cntr_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);
	struct goal goal = { .cntr = cntr, .value = threshold };
	int err = -FI_ETIMEDOUT;

	if (cntr->wait.type == FI_WAIT_NONE)
		return -FI_ENOSYS;
	wfi_lock(cntr->domain);
	goal.error_changes = cntr->error_changes;
	if (wfi_wait_until(&cntr->wait, cntr->domain, cntr_wait_is_over, &goal,
			   timeout))
		err = cntr->value >= threshold ? 0 :
		      cntr->domain->broken     ?:
						 -FI_EAVAIL;
	if (err == -FI_EAVAIL)
		cntr->unreported = 0;
	wfi_unlock(cntr->domain);
	return err;
}

static int cntr_control(struct fid *fid, int command, void *arg)
{
	return wfi_wait_control(&wfi_of(cntr, fid)->wait, command, arg);
}

static int cntr_close(struct fid *fid)
{
	struct wfi_cntr *cntr = wfi_of(cntr, fid);

	if (cntr->users)
		return -FI_EBUSY;
	wfi_wait_destroy(&cntr->wait, cntr->domain);
	cntr->domain->users--;
	free(cntr);
	return 0;
}

static struct fi_ops cntr_fid_ops = WFI_FID_OPS(cntr_close, WFI_NOSYS,
						cntr_control);

static struct fi_ops_cntr cntr_ops = {
	.size = sizeof(cntr_ops),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};

int wfi_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		  struct fid_cntr **out, void *context)
{
	struct wfi_cntr *cntr;
	int err;

	if (!attr || attr->flags)
		return -FI_EINVAL;
	if (attr->events != FI_CNTR_EVENTS_COMP)
		return -FI_ENOSYS;
	cntr = calloc(1, sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;
	cntr->domain = wfi_of(domain, domain);
	err = wfi_wait_init(&cntr->wait, cntr->domain, attr->wait_obj);
	if (err) {
		free(cntr);
		return err;
	}
	wfi_fid_init(&cntr->fid.fid, FI_CLASS_CNTR, &cntr_fid_ops, context);
	cntr->fid.ops = &cntr_ops;
	cntr->domain->users++;
	*out = &cntr->fid;
	return 0;
}
