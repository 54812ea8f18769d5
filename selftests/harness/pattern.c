// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "pattern.h"

#define GOLDEN 0x9e3779b97f4a7c15ULL
#define GAP 13

/* The SplitMix64 generator. */
uint64_t random_next(uint64_t *state)
{
	uint64_t x = *state += GOLDEN;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

/* Word N of a pattern is base + N * GOLDEN: cheap on an emulated CPU. */
static uint64_t word_at(uint64_t base, size_t offset)
{
	return base + offset / 8 * GOLDEN;
}

static uint8_t byte_at(uint64_t base, size_t offset)
{
	uint64_t word = word_at(base, offset);

	return ((uint8_t *)&word)[offset % 8];
}

static void fill(uint8_t *buf, size_t offset, size_t end, uint64_t base)
{
	for (; offset < end && offset % 8; offset++)
		*buf++ = byte_at(base, offset);
	for (; end - offset >= 8; offset += 8, buf += 8) {
		uint64_t word = word_at(base, offset);

		memcpy(buf, &word, 8);
	}
	for (; offset < end; offset++)
		*buf++ = byte_at(base, offset);
}

/* Returns the offset of the first wrong byte, or @end. */
static size_t compare(const uint8_t *buf, size_t offset, size_t end,
		      uint64_t base)
{
	while (offset < end) {
		size_t step = 1;
		uint64_t word;

		if (offset % 8 == 0 && end - offset >= 8) {
			memcpy(&word, buf, 8);
			if (word == word_at(base, offset))
				step = 8;
		}
		if (step == 1 && *buf != byte_at(base, offset))
			break;
		buf += step;
		offset += step;
	}
	return offset;
}

static void check(const uint8_t *buf, size_t offset, size_t end, uint64_t base)
{
	size_t wrong = compare(buf, offset, end, base);

	if (wrong < end)
		fail("byte %zu of %zu is %#x, not %#x", wrong, end,
		     buf[wrong - offset], byte_at(base, wrong));
}

void pattern_fill(void *buf, size_t len, uint64_t seed)
{
	fill(buf, 0, len, random_next(&seed));
}

void pattern_check(const void *buf, size_t len, uint64_t seed)
{
	check(buf, 0, len, random_next(&seed));
}

bool pattern_has_arrived(const void *buf, size_t len, uint64_t seed)
{
	return compare(buf, 0, len, random_next(&seed)) == len;
}

void pattern_fill_iov(const struct iovec *iov, int count, uint64_t seed)
{
	uint64_t base = random_next(&seed);

	for (size_t offset = 0; count--; offset += iov++->iov_len)
		fill(iov->iov_base, offset, offset + iov->iov_len, base);
}

void pattern_check_iov(const struct iovec *iov, int count, uint64_t seed)
{
	uint64_t base = random_next(&seed);

	for (size_t offset = 0; count--; offset += iov++->iov_len)
		check(iov->iov_base, offset, offset + iov->iov_len, base);
}

void check_zero(const void *buf, size_t len)
{
	const uint8_t *bytes = buf;

	if (len && (bytes[0] || memcmp(bytes, bytes + 1, len - 1)))
		fail("the %zu bytes at %p have been written to", len, buf);
}

void *map_pages(size_t len)
{
	void *pages = mmap(NULL, len, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

struct iovec *scatter(size_t len, int count)
{
	size_t room = len + count * GAP;
	struct iovec *iov = calloc(count, sizeof(*iov));
	char *end = (char *)map_pages(room) + room;
	uint64_t state = count;

	CHECK(iov);
	for (int i = 0; i < count; i++) {
		size_t piece = len;

		if (i % 5 == 3 && i < count - 1)
			piece = 0;
		else if (i < count - 1)
			piece = random_next(&state) %
				(2 * len / (count - i) + 1);
		end -= piece + GAP;
		iov[i] = (struct iovec){ end, piece };
		len -= piece;
	}
	return iov;
}
