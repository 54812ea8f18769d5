/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Passive-target synchronisation: locks and flushes. */
#ifndef WEFT_OMPI_OSC_PASSIVE_H
#define WEFT_OMPI_OSC_PASSIVE_H

#include "window.h"

int osc_lock(int type, int rank, int assertions, ompi_win_t *win);
int osc_unlock(int rank, ompi_win_t *win);
int osc_lock_all(int assertions, ompi_win_t *win);
int osc_unlock_all(ompi_win_t *win);
int osc_flush(int rank, ompi_win_t *win);
int osc_flush_all(ompi_win_t *win);
int osc_flush_local(int rank, ompi_win_t *win);
int osc_sync(ompi_win_t *win);

#endif /* WEFT_OMPI_OSC_PASSIVE_H */
