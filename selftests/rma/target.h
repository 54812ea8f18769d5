/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the tests of one-sided access share. */
#ifndef RMA_TARGET_H
#define RMA_TARGET_H

#include <weft/rma.h>

#include "../harness/message.h"

#define ALL_RIGHTS (WEFT_GET | WEFT_PUT | WEFT_ATOMIC)

/* Register memory, and tell the other side its key. */
uint64_t expose(struct peer *other, void *buf, size_t len, uint32_t rights);
/* A peer's function: exposes @arg zeroed bytes with all rights. */
void expose_zeroes(struct peer *test);

/* Each does one whole operation and returns its status. */
int put_pattern(struct peer *peer, uint64_t key, uint64_t offset, size_t len,
		uint64_t seed);
/* If it succeeds, the bytes must be the pattern. */
int get_pattern(struct peer *peer, uint64_t key, uint64_t offset, size_t len,
		uint64_t seed);
/* @rma lacks only its peer.  The old value goes to @old unless that is NULL. */
int do_atomic(struct peer *peer, struct weft_rma rma, uint64_t *old);

#endif /* RMA_TARGET_H */
