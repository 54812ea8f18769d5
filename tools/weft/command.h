/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The subcommands, and how they read their arguments. */
#ifndef TOOL_COMMAND_H
#define TOOL_COMMAND_H

#include <getopt.h>
#include <stdint.h>

#include "util.h"

/**
 * struct command - a subcommand; main.c lists them
 * @name: as typed
 * @summary: its line in "weft --help"
 * @help: what "weft NAME --help" prints
 * @short_options: as for getopt(), or NULL
 * @run: gets the arguments from @name on, and returns the exit status
 */
struct command {
	const char *name;
	const char *summary;
	const char *help;
	const char *short_options;
	int (*run)(int argc, char **argv);
};

extern const struct command aggregate_command;
extern const struct command doctor_command;
extern const struct command env_command;
extern const struct command info_command;
extern const struct command key_command;
extern const struct command perf_command;
extern const struct command place_command;
extern const struct command stat_command;
extern const struct command topo_command;

/* The one that is running, or NULL. */
extern const struct command *current_command;

#define EXIT_USAGE 2

void usage_error(const char *fmt, ...) __printf(1, 2) __noreturn;

/* As getopt_long().  Adds --help; ends on a mistake. */
int next_option(int argc, char **argv, const struct option *options);
void no_more_arguments(int argc, char **argv);

/* Each returns the value of @option, or ends with a usage error. */
uint64_t parse_count(const char *option, const char *text, uint64_t min,
		     uint64_t max);
uint64_t parse_size(const char *option, const char *text, uint64_t max);
double parse_seconds(const char *option, const char *text);

#endif /* TOOL_COMMAND_H */
