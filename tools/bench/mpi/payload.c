// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Buffers and their contents. */
#include <stdlib.h>
#include <string.h>

#include "measure.h"
#include "payload.h"

void *alloc(size_t bytes)
{
	void *buf = aligned_alloc(4096, (bytes / 4096 + 1) * 4096);

	if (!buf)
		die("out of memory");
	return memset(buf, 0, bytes);
}

void fill(uint64_t *buf, size_t bytes, uint64_t seed)
{
	for (size_t i = 0; i * 8 < bytes; i++)
		buf[i] = pattern(seed, i);
}

void verify(const uint64_t *buf, size_t offset, size_t bytes, uint64_t seed)
{
	size_t end = (offset + bytes) / 8;
	uint64_t last = pattern(seed, end);

	for (size_t i = offset / 8; i < end; i++)
		if (buf[i] != pattern(seed, i))
			die("payload mismatch");
	if (bytes % 8 && memcmp(&buf[end], &last, bytes % 8))
		die("payload mismatch");
}

/* Small integers, so that the sum is exact in any order. */
void fill_terms(double *buf, size_t count, long seed)
{
	for (size_t i = 0; i < count; i++)
		buf[i] = (double)(i + seed) + rank;
}

void verify_sums(const double *buf, size_t count, long seed)
{
	double ranks = nranks * (nranks - 1.0) / 2;

	for (size_t i = 0; i < count; i++)
		if (buf[i] != (double)(i + seed) * nranks + ranks)
			die("wrong sum");
}
