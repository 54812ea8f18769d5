/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Datatypes and operations, against a reference. */
#ifndef MPI_OSC_TYPES_H
#define MPI_OSC_TYPES_H

#include "job.h"

void random_types(void);
void every_type_and_operation(void);
void long_blocks_with_a_gap_after_each(void);
void short_blocks_share_operations(void);
void more_blocks_than_a_mailbox_holds(void);

#endif /* MPI_OSC_TYPES_H */
