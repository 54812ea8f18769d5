/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Active-target synchronisation: fence, and post, start, complete and wait. */
#ifndef WEFT_OMPI_OSC_ACTIVE_H
#define WEFT_OMPI_OSC_ACTIVE_H

#include "window.h"

int osc_fence(int assertions, ompi_win_t *win);
int osc_start(ompi_group_t *group, int assertions, ompi_win_t *win);
int osc_complete(ompi_win_t *win);
int osc_post(ompi_group_t *group, int assertions, ompi_win_t *win);
int osc_wait(ompi_win_t *win);
int osc_test(ompi_win_t *win, int *flag);

#endif /* WEFT_OMPI_OSC_ACTIVE_H */
