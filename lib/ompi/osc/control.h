/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Access to a target's struct osc_control: by the CPU if it is mapped, and
 * through weft if not.  Atomics take effect in the order of the calls.
 */
#ifndef WEFT_OMPI_OSC_CONTROL_H
#define WEFT_OMPI_OSC_CONTROL_H

#include "batch.h"

/* @old may be NULL.  Results are there once @batch has been waited for. */
void osc_control_add(struct osc_batch *batch, size_t offset, uint64_t amount,
		     uint64_t *old);
void osc_control_load(struct osc_batch *batch, size_t offset, uint64_t *value);

/* These wait. */
int osc_control_read(struct osc_target *target, size_t offset, void *buf,
		     size_t len);
int osc_control_write(struct osc_target *target, size_t offset, const void *buf,
		      size_t len);

#endif /* WEFT_OMPI_OSC_CONTROL_H */
