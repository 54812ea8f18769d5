// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Copying a team's data. */
#include <unistd.h>

#include "../../core/op.h"
#include "cell.h"
#include "copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Where the C library does not know the last cache's size. */
#define CACHE_GUESS (32L << 20)
/* Members that are taken to share that cache, at most. */
#define CACHE_SHARERS 16

inline void team_copy(void *to, const void *from, size_t len)
{
	weft_copy(to, from, len);
}

/*
 * Such stores do not read the line first, and leave the segment's buffers in
 * the cache.  Arm's cores detect a stream of whole lines by themselves.
 */
void team_copy_past_cache(void *to, const void *from, size_t len)
{
#ifdef __x86_64__
	size_t head = min_size(-(uintptr_t)to % TEAM_LINE, len);
	size_t body = (len - head) / TEAM_LINE * TEAM_LINE;

	memcpy(to, from, head);
#pragma GCC unroll 4
	for (size_t i = head; i < head + body; i += sizeof(__m128i))
		_mm_stream_si128(to + i, _mm_loadu_si128(from + i));
	_mm_sfence();
	to += head + body;
	from += head + body;
	len -= head + body;
#endif
	memcpy(to, from, len);
}

/* For x86, the compiler's own prefetch would only read the lines. */
inline void team_prefetch_to_write(char *buffer, size_t len)
{
	for (size_t i = 0; i < len; i += TEAM_LINE)
#ifdef __x86_64__
		__asm__("prefetchw %0" : : "m"(buffer[i]));
#else
		__builtin_prefetch(buffer + i, 1);
#endif
}

/* Would a result leave the cache anyway, if each member touches @bytes? */
bool team_outgrows_cache(uint32_t size, size_t bytes)
{
	static long cache;

	if (!READ_ONCE(cache)) {
		long known = sysconf(_SC_LEVEL3_CACHE_SIZE);

		WRITE_ONCE(cache, known > 0 ? known : CACHE_GUESS);
	}
	return bytes > READ_ONCE(cache) / min_size(size, CACHE_SHARERS);
}
