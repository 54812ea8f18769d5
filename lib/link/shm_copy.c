// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Copying into memory that another core has read.  An ordinary store must first
 * fetch its line from that core, which makes a copy up to three times slower.
 * x86's fast string move writes whole lines without, but memcpy() uses it only
 * from 2 KiB, and on some processors never.
 */
#include <stdbool.h>
#include <string.h>

#include "shm_copy.h"

/* The sanitizers see no access that assembly makes. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && \
	!defined(__SANITIZE_THREAD__)
#include <cpuid.h>

#define CPUID_7_EBX_ERMS (1U << 9)

static bool has_fast_strings;

__attribute__((constructor)) static void shm_copy_probe_cpu(void)
{
	unsigned int eax, ebx, ecx, edx;

	has_fast_strings = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
			   ebx & CPUID_7_EBX_ERMS;
}

void weft_shm_copy(void *to, const void *from, size_t len)
{
	if (has_fast_strings && len >= WEFT_SHM_COPY_MIN)
		__asm__ volatile("rep movsb"
				 : "+D"(to), "+S"(from), "+c"(len)
				 :
				 : "memory");
	else
		memcpy(to, from, len);
}
#else
void weft_shm_copy(void *to, const void *from, size_t len)
{
	memcpy(to, from, len);
}
#endif
