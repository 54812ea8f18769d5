/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Buffers, and the data that tests put in them and check. */
#ifndef WEFT_MPI_PROBE_PAYLOAD_H
#define WEFT_MPI_PROBE_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed, and starts a page */
void *alloc(size_t bytes);

static inline uint64_t pattern(uint64_t seed, size_t index)
{
	return ((seed << 32) + index + 1) * 0x9e3779b97f4a7c15ULL;
}

/* These take whole words, and the buffer must have room for the last. */
void fill(uint64_t *buf, size_t bytes, uint64_t seed);
/* @offset is a multiple of 8. */
void verify(const uint64_t *buf, size_t offset, size_t bytes, uint64_t seed);

void fill_terms(double *buf, size_t count, long seed);
void verify_sums(const double *buf, size_t count, long seed);

#endif /* WEFT_MPI_PROBE_PAYLOAD_H */
