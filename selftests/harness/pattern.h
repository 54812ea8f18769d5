/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Bytes that depend on a seed and on their place, and random numbers. */
#ifndef HARNESS_PATTERN_H
#define HARNESS_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define PAGE (4 * KIB)

/* The checks fail the process at the first wrong byte. */
void pattern_fill(void *buf, size_t len, uint64_t seed);
void pattern_check(const void *buf, size_t len, uint64_t seed);
void pattern_fill_iov(const struct iovec *iov, int count, uint64_t seed);
void pattern_check_iov(const struct iovec *iov, int count, uint64_t seed);
void check_zero(const void *buf, size_t len);

/*
 * For a buffer that is still being filled.  memcmp() will not do: it reads the
 * first wrong byte again, and returns 0 if that has come right meanwhile.
 */
bool pattern_has_arrived(const void *buf, size_t len, uint64_t seed);

/* Fresh private pages, for munmap(). */
void *map_pages(size_t len);

/*
 * A vector of @len bytes in @count uneven segments, some of them empty, with
 * gaps between them and addresses that run backwards.
 */
struct iovec *scatter(size_t len, int count);

/* The next number of the sequence that *@state, any value, began. */
uint64_t random_next(uint64_t *state);

#endif /* HARNESS_PATTERN_H */
