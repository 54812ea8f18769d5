// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Buffers, and contents that show a lost, stale or misplaced byte. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/mem.h>

#include "perf.h"

#define WORD sizeof(uint64_t)

void *payload_alloc(struct perf *perf, size_t size)
{
	void *buf = NULL;

	if (!perf->memory && posix_memalign(&buf, getpagesize(), size ?: 1))
		die("cannot allocate %s", size_text(size));
	if (perf->memory &&
	    weft_mem_alloc(&buf, size ?: 1, perf->memory, WEFT_MEM_REQUIRE))
		die("%s", weft_error_detail());
	return memset(must_have(buf), 0, size);
}

void payload_free(struct perf *perf, void *buf)
{
	if (perf->memory)
		weft_mem_free(buf);
	else
		free(buf);
}

/* Every byte differs between neighbouring seeds and neighbouring words. */
static uint64_t word_at(size_t offset, uint64_t seed)
{
	return htole64((offset / WORD + 1) * 0x9e3779b97f4a7c15ULL +
		       seed * 0xc2b2ae3d27d4eb4fULL);
}

void payload_fill(void *buf, size_t size, uint64_t seed)
{
	size_t at = 0;
	uint64_t word;

	for (; at + WORD <= size; at += WORD) {
		word = word_at(at, seed);
		memcpy(buf + at, &word, WORD);
	}
	if (at < size) {
		word = word_at(at, seed);
		memcpy(buf + at, &word, size - at);
	}
}

static void verify_from(const void *buf, size_t at, size_t size, uint64_t seed)
{
	uint64_t word;

	for (; at + WORD <= size; at += WORD) {
		word = word_at(at, seed);
		if (memcmp(buf + at, &word, WORD))
			break;
	}
	word = word_at(at, seed);
	for (size_t i = 0; i < WORD && at + i < size; i++)
		if (memcmp(buf + at + i, (char *)&word + i, 1))
			die("wrong data arrived, from byte %zu of a message",
			    at + i);
}

void payload_verify(const void *buf, size_t size, uint64_t seed)
{
	verify_from(buf, 0, size, seed);
}

void payload_verify_body(const void *buf, size_t size, uint64_t seed)
{
	verify_from(buf, WORD, size, seed);
}
