// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define MAX_CALLS 8

static void show_calls(void)
{
	char command[PATH_MAX + 256];
	void *calls[MAX_CALLS];
	int nr = backtrace(calls, MAX_CALLS), len;
	Dl_info program, caller;

	if (!dladdr(show_calls, &program))
		return;
	len = snprintf(command, PATH_MAX, "addr2line -fips -e '%s'",
		       program.dli_fname);
	for (int i = 1; i < nr && len < sizeof(command) - 64; i++)
		if (dladdr(calls[i], &caller) &&
		    caller.dli_fbase == program.dli_fbase)
			len += sprintf(command + len, " %#tx",
				       calls[i] - 1 - program.dli_fbase);
	snprintf(command + len, 64, " | sed 's/^ */#   /' >&2");
	if (system(command))
		fprintf(stderr, "#   (no backtrace)\n");
}

void fail(const char *format, ...)
{
	char text[512], node[64] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	gethostname(node, sizeof(node));
	fprintf(stderr, "# process %d on %s: %s\n", getpid(), node, text);
	show_calls();
	_exit(EXIT_FAILURE);
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

void sleep_ms(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000L };

	while (nanosleep(&left, &left))
		;
}

int hang_ms(void)
{
	const char *seconds = getenv("WEFT_TEST_HANG");

	return (seconds ? atoi(seconds) : 90) * 1000;
}

void check_hang(uint64_t since, const char *what)
{
	if (now_ms() - since > hang_ms())
		fail("hung waiting for %s", what);
}
