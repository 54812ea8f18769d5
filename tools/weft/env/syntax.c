// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* How each shell, and each kind of site's file, writes a variable's change. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "settings.h"
#include "site.h"
#include "syntax.h"

static void print_sh(const struct change *change)
{
	char *word;

	if (!change->value) {
		printf("unset %s\n", change->name);
		return;
	}
	word = shell_quote(change->value);
	printf("export %s=%s\n", change->name, word);
	free(word);
}

/* Prints @text with a backslash before each of @special. */
static void print_escaped(const char *text, const char *special)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			putchar('\\');
		putchar(*text);
	}
}

/*
 * Within csh's quotes a ! is still expanded, and the meaning of a backslash
 * depends on the user's options, so none are used.  eval joins the lines.
 */
static void print_csh(const struct change *change)
{
	printf("%s %s ", change->value ? "setenv" : "unsetenv", change->name);
	for (const char *c = change->value; c && *c; c++) {
		if (isascii(*c) && !isalnum(*c) && !strchr("_-+./:,@", *c))
			putchar('\\');
		putchar(*c);
	}
	puts(";");
}

static void print_fish(const struct change *change)
{
	if (!change->value) {
		printf("set -ge %s\n", change->name);
		return;
	}
	printf("set -gx %s '", change->name);
	print_escaped(change->value, "'\\");
	puts("'");
}

static void print_tcl_word(const char *text)
{
	putchar('"');
	print_escaped(text, "\"$[]{}\\");
	putchar('"');
}

/* Lmod 8 puts a list in Lua's quotes unescaped, and reads it as Latin-1. */
static void check_list_for_lmod(const struct change *change)
{
	for (const char *c = change->value; *c; c++)
		if (*c == '"' || *c == '\\' || !isascii(*c))
			die("%s has a \", a \\ or more than ASCII, which Lmod would misread",
			    change->name);
}

/* pushenv would restore old values, but Lmod 8 then never unloads the new. */
static void print_modulefile(const struct change *change)
{
	static const char *const commands[] = {
		[JOIN_REPLACE] = "setenv",
		[JOIN_YIELD] = "setenv_unless_set",
		[JOIN_BEFORE] = "prepend-path",
		[JOIN_AFTER] = "append-path",
	};

	if (change->separators)
		check_list_for_lmod(change);
	printf("%s ", commands[change->join]);
	if (change->separators) {
		printf("-d ");
		print_tcl_word(change->separators);
		putchar(' ');
	}
	printf("%s ", change->name);
	print_tcl_word(change->value);
	putchar('\n');
}

/* A modulefile runs again to unload, and setenv then unsets. */
static const char modulefile_heading[] =
	"#%Module\n"
	"# Written by weft env. Write it again when Open MPI changes.\n"
	"module-whatis \"Send the messages of parallel programs through weft\"\n"
	"proc setenv_unless_set {name value} {\n"
	"    if {![info exists ::env($name)] || $::env($name) eq $value} {\n"
	"        setenv $name $value\n"
	"    }\n"
	"}\n";

/*
 * A value is the rest of its line, with no quoting.  A line replaces an earlier
 * one only if both spell the name alike, and version 4 documents the short one.
 */
static void print_open_mpi(const struct change *change)
{
	const char *name = change->name + strlen(OMPI_PREFIX);

	if (!strcmp(change->name, COMPONENT_PATH) &&
	    *site_ompi_version() == '4')
		name += strlen("opal_");
	printf("%s = %s\n", name, change->value);
}

static const struct syntax syntaxes[] = {
	{ .name = "sh", .multiline = true, .print = print_sh },
	{ .name = "csh", .print = print_csh },
	{ .name = "fish", .multiline = true, .print = print_fish },
	{
		.name = "modulefile",
		.heading = modulefile_heading,
		.print = print_modulefile,
	},
	{
		.name = "openmpi",
		.heading =
			"# Written by weft env, for openmpi-mca-params.conf\n",
		.only_open_mpi = true,
		.print = print_open_mpi,
	},
};

const struct syntax *syntax_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(syntaxes); i++)
		if (!strcmp(syntaxes[i].name, name))
			return &syntaxes[i];
	usage_error(
		"--format takes sh, csh, fish, modulefile or openmpi, not \"%s\"",
		name);
}
