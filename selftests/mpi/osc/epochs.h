/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Windows, and every kind of synchronisation. */
#ifndef MPI_OSC_EPOCHS_H
#define MPI_OSC_EPOCHS_H

#include "job.h"

void units_and_sizes_differ(void);
void shared_windows(void);
void local_access_needs_no_operation(void);
void fences_with_assertions(void);
void post_start_complete_wait(void);
void locks_exclude(void);
void origin_is_free_after_local_flush(void);
void target_computes(void);
void readers_starve_no_writer(void);
void slow_readers_starve_no_writer(void);
void second_lock_passes_lock_all(void);
void shared_locks_in_opposite_orders(void);
void reader_passes_a_writer_that_cannot_go_on(void);
void slow_reader_passes_among_quick_ones(void);
void loop_of_requests_moves_messages(void);

#endif /* MPI_OSC_EPOCHS_H */
