/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Accumulates of a few aligned words, on memory that is not mapped.  They wait
 * in a queue for each target, so that many share one hold of its lock and go
 * as weft's atomics, without a round trip for each.  Both functions that take
 * the queue need the window's mutex.
 */
#ifndef WEFT_OMPI_OSC_WORDS_H
#define WEFT_OMPI_OSC_WORDS_H

#include "update.h"

bool osc_words_suit(const struct osc_access *access,
		    const struct osc_update *update);
int osc_words_add(const struct osc_access *access,
		  const struct osc_update *update);
/* Empties the queue, and waits for its end. */
int osc_words_run(struct osc_target *target);

#endif /* WEFT_OMPI_OSC_WORDS_H */
