// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdint.h>
#include <time.h>

#include "clock.h"

static uint64_t now_us;

void clock_advance(unsigned int us)
{
	now_us += us;
}

int clock_gettime(clockid_t clock, struct timespec *ts)
{
	now_us++;
	ts->tv_sec = now_us / 1000000;
	ts->tv_nsec = now_us % 1000000 * 1000;
	return 0;
}
