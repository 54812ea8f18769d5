// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The weft command: finds a subcommand and runs it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#include "command.h"

static const struct command *const commands[] = {
	&info_command,	 &key_command,	 &env_command,
	&doctor_command, &stat_command,	 &perf_command,
	&topo_command,	 &place_command, &aggregate_command,
};

static void print_help(FILE *out)
{
	fputs("usage: weft COMMAND [OPTION...]\n"
	      "Set up, watch and measure weft, messaging for parallel programs.\n"
	      "\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name,
			commands[i]->summary);
	fputs("\n"
	      "\"weft COMMAND --help\" says more, and \"weft --version\" which this is.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	usage_error("unknown %s '%s'", *name == '-' ? "option" : "command",
		    name);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") ||
	       !strcmp(word, "help");
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}

	if (!strcmp(argv[1], "--version")) {
		puts("weft " WEFT_VERSION);
	} else if (!asks_for_help(argv[1])) {
		current_command = find_command(argv[1]);
		status = current_command->run(argc - 1, argv + 1);
	} else if (argc > 2) {
		fputs(find_command(argv[2])->help, stdout);
	} else {
		print_help(stdout);
	}

	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %s", strerror(errno));
	return status;
}
