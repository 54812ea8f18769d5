/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What ring.c needs of MPI or of the native API. */
#ifndef SITE_RING_H
#define SITE_RING_H

#include <stdbool.h>
#include <stddef.h>

struct ring {
	int rank;
	int size;
};

static inline int ring_next(struct ring ring)
{
	return (ring.rank + 1) % ring.size;
}

static inline int ring_previous(struct ring ring)
{
	return (ring.rank + ring.size - 1) % ring.size;
}

struct ring ring_join(int argc, char **argv);
/* Sends @out to the next rank, and receives @in from the previous one. */
void ring_pass(struct ring ring, const void *out, void *in, size_t len);
/* Whether any rank gave true. */
bool ring_any(struct ring ring, bool mine);
void ring_leave(void);

#endif /* SITE_RING_H */
