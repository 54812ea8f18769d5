/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Attaching and detaching. */
#ifndef MPI_OSC_DYNAMIC_H
#define MPI_OSC_DYNAMIC_H

#include "job.h"

void attached_memory_of_every_rank(void);
void attached_again_within_an_epoch(void);
void many_attachments(void);
void one_type_over_many_attachments(void);
void bad_attachments(void);

#endif /* MPI_OSC_DYNAMIC_H */
