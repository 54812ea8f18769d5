// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Options and their values. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"

#define MIN_SECONDS 0.001
#define MAX_SECONDS 86400.0

void usage_error(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = vformat(fmt, args);
	va_end(args);
	if (current_command)
		complain("%s; see \"weft %s --help\"", text,
			 current_command->name);
	else
		complain("%s; see \"weft --help\"", text);
	exit(EXIT_USAGE);
}

static int get_option(int argc, char **argv, const struct option *options)
{
	char *letters = format(":h%s", current_command->short_options ?: "");
	struct option *all;
	size_t count = 0;
	int option;

	while (options[count].name)
		count++;
	all = zalloc(count + 2, sizeof(*all));
	memcpy(all, options, count * sizeof(*all));
	all[count] = (struct option){ "help", no_argument, NULL, 'h' };
	option = getopt_long(argc, argv, letters, all, NULL);
	free(letters);
	free(all);
	return option;
}

int next_option(int argc, char **argv, const struct option *options)
{
	int option = get_option(argc, argv, options);

	switch (option) {
	case 'h':
		fputs(current_command->help, stdout);
		exit(EXIT_SUCCESS);
	case ':':
		usage_error("%s needs a value", argv[optind - 1]);
	case '?':
		if (optopt && strncmp(argv[optind - 1], "--", 2))
			usage_error("unknown option '-%c'", optopt);
		usage_error("unknown option '%s'", argv[optind - 1]);
	default:
		return option;
	}
}

void no_more_arguments(int argc, char **argv)
{
	if (optind < argc)
		usage_error("unexpected argument '%s'", argv[optind]);
}

/* Returns what follows the number, or NULL if there is none. */
static const char *scan_number(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return errno ? NULL : end;
}

uint64_t parse_count(const char *option, const char *text, uint64_t min,
		     uint64_t max)
{
	uint64_t value;
	const char *rest = scan_number(text, &value);

	if (!rest || *rest || value < min || value > max)
		usage_error("%s takes a whole number from %" PRIu64
			    " to %" PRIu64 ", not '%s'",
			    option, min, max, text);
	return value;
}

/* Returns the power of two that a unit stands for, or -1. */
static int unit_shift(const char *unit)
{
	static const char *const names[][3] = {
		{ "", "B", "bytes" },
		{ "K", "KB", "KiB" },
		{ "M", "MB", "MiB" },
		{ "G", "GB", "GiB" },
	};

	unit += strspn(unit, " ");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (size_t j = 0; j < ARRAY_SIZE(names[i]); j++)
			if (!strcasecmp(unit, names[i][j]))
				return 10 * i;
	return -1;
}

uint64_t parse_size(const char *option, const char *text, uint64_t max)
{
	uint64_t value;
	const char *unit = scan_number(text, &value);
	int shift = unit ? unit_shift(unit) : -1;

	if (shift < 0 || value > max >> shift)
		usage_error(
			"%s takes a size such as 8, 64K or 4M, up to %s, not '%s'",
			option, size_text(max), text);
	return value << shift;
}

double parse_seconds(const char *option, const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (*end || !(value >= MIN_SECONDS && value <= MAX_SECONDS))
		usage_error("%s takes seconds from %g to %g, not '%s'", option,
			    MIN_SECONDS, MAX_SECONDS, text);
	return value;
}
