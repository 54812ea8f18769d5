// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What weft env parses, on any bytes.  They are strings that end in a null: the
 * output of ompi_info, and then variables, WEFT_ENV_UNDO among them.  Whatever
 * it prints unquoted must be a name to a shell, and no list may come out empty.
 */
#include <assert.h>
#include <ctype.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/weft/env/settings.h"
#include "tools/weft/env/shell.h"
#include "tools/weft/env/site.h"

static char *ompi_info;
static jmp_buf refused;

FILE *__wrap_popen(const char *command, const char *mode)
{
	return fmemopen(ompi_info, strlen(ompi_info) + 1, "r");
}

int __wrap_pclose(FILE *file)
{
	return fclose(file);
}

void __wrap_die(const char *fmt, ...)
{
	longjmp(refused, 1);
}

static void check_name(const struct change *change)
{
	assert(*change->name && !isdigit(*change->name));
	for (const char *at = change->name; *at; at++)
		assert(isalnum(*at) || *at == '_');
}

static void merge_all(const struct setting *setting)
{
	for (; setting->name; setting++) {
		char *value = setting_merge(setting, site_value(setting->name));

		assert(*value || !*setting->value);
		free(value);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct syntax syntax = { "sh", .print = check_name };
	char *strings = zalloc(size + 1, 1),
	     *end = mempcpy(strings, data, size);
	char **own = environ;

	ompi_info = strings;
	environ = NULL;
	for (char *at = strchr(strings, 0) + 1; at < end; at += strlen(at) + 1)
		putenv(at);
	if (!setjmp(refused)) {
		shell_start(&syntax);
		site_read_files(size % 2);
		merge_all(common_settings);
		merge_all(coll_settings);
		merge_all(provider_settings);
	}
	clearenv();
	environ = own;
	free(strings);
	return 0;
}
