// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Errors, memory and text. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

#include "command.h"

const struct command *current_command;

static void __printf(1, 0) vcomplain(const char *fmt, va_list args)
{
	char text[8192];

	/* One write, so that the lines of a job's processes do not mix. */
	vsnprintf(text, sizeof(text), fmt, args);
	fflush(stdout);
	if (current_command)
		fprintf(stderr, "weft %s: %s\n", current_command->name, text);
	else
		fprintf(stderr, "weft: %s\n", text);
}

void complain(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vcomplain(fmt, args);
	va_end(args);
}

void die(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vcomplain(fmt, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

int check(int result, const char *what)
{
	if (result < 0)
		die("%s: %s", what, weft_strerror(result));
	return result;
}

void *must_have(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

void *zalloc(size_t count, size_t size)
{
	return must_have(calloc(count ?: 1, size));
}

char *vformat(const char *fmt, va_list args)
{
	char *text;

	return must_have(vasprintf(&text, fmt, args) < 0 ? NULL : text);
}

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = vformat(fmt, args);
	va_end(args);
	return text;
}

char *shell_quote(const char *text)
{
	const char *c = text;
	char *word, *end;

	while (*c && (isalnum((unsigned char)*c) || strchr("_-+./:,@", *c)))
		c++;
	if (*text && !*c)
		return format("%s", text);

	word = zalloc(strlen(text) + 1, 4);
	end = word;
	*end++ = '\'';
	for (; *text; text++) {
		if (*text == '\'')
			end = stpcpy(end, "'\\'");
		*end++ = *text;
	}
	*end = '\'';
	return word;
}

void make_printable(char *name)
{
	for (; *name; name++)
		if (*name < ' ' || *name > '~')
			*name = '?';
}

/* Enough decimals for three significant digits. */
static int decimals(double value)
{
	return value < 9.995 ? 2 : value < 99.95;
}

struct short_text format_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct short_text out;
	double value = bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s",
		 value == floor(value) ? 0 : decimals(value), value,
		 units[unit]);
	return out;
}

struct short_text format_time(double seconds)
{
	static const char *const units[] = { "s", "ms", "us", "ns" };
	struct short_text out;
	size_t unit = 0;

	for (; seconds < 1 && unit + 1 < ARRAY_SIZE(units); unit++)
		seconds *= 1000;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals(seconds),
		 seconds, units[unit]);
	return out;
}

double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec * 1e-9;
}
