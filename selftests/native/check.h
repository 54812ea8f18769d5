/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For code that is too far from its test to use the harness's assertions. */
#ifndef WEFT_NATIVE_CHECK_H
#define WEFT_NATIVE_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK_EQ(a, b) check_equal(a, b, #a " == " #b, __FILE__, __LINE__)
#define CHECK(condition) \
	check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)

static inline void check_equal(long long a, long long b, const char *text,
			       const char *file, int line)
{
	if (a == b)
		return;
	fprintf(stderr, "# %s:%d: expected %s, but %lld != %lld\n", file, line,
		text, a, b);
	abort();
}

/* A number below @bound from a seeded stream: SplitMix64. */
static inline uint32_t draw(uint64_t *state, uint32_t bound)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
	return (z ^ (z >> 31)) % bound;
}

#endif /* WEFT_NATIVE_CHECK_H */
