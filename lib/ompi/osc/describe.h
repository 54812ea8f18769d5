/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Telling "weft stat --pending" of windows and their locks. */
#ifndef WEFT_OMPI_OSC_DESCRIBE_H
#define WEFT_OMPI_OSC_DESCRIBE_H

#include "target.h"

/* Each adds notes, which the caller removes. */
void osc_describe_window(struct osc_window *window,
			 ompi_communicator_t *parent);
void osc_describe_target(struct osc_target *target);
void osc_describe_lock_wait(struct weft_note *note, struct osc_target *target,
			    size_t lock);

#endif /* WEFT_OMPI_OSC_DESCRIBE_H */
