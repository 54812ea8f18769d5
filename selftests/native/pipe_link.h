/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A plug-in link between two endpoints of one process. */
#ifndef WEFT_PIPE_LINK_H
#define WEFT_PIPE_LINK_H

#include <weft.h>

/* Messages that may be on their way to one end. */
#define PIPE_DEPTH 4

void pipe_link_join(struct weft_ep *a, struct weft_ep *b);

/* Ends that have been attached and not yet closed. */
extern int pipe_link_ends;

#endif /* WEFT_PIPE_LINK_H */
