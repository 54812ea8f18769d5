// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Changes to a shell's environment, and how to undo them. */
#include <ctype.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../output.h"
#include "shell.h"
#include "words.h"

/* A JSON object: for each variable, an array of the fields below. */
#define RECORD "WEFT_ENV_UNDO"
#define NAME_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	/* Null if the variable was not set. */
	FIELD_BEFORE,
	FIELD_AFTER,
	/* Null unless it is a list. */
	FIELD_SEPARATORS,
};

static const struct syntax *syntax;
static struct json_object *changes;

static void print_change(const struct change *change)
{
	if (change->value && strchr(change->value, '\n') && !syntax->multiline)
		die("%s has a line break, which --format %s cannot hold",
		    change->name, syntax->name);
	syntax->print(change);
}

static void assign_here(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		die("cannot set %s: %m", name);
}

/* For keeping and undoing the record, which is no part of a file. */
static void assign(const char *name, const char *value)
{
	if (!syntax->heading)
		print_change(&(struct change){ .name = name, .value = value });
	assign_here(name, value);
}

void shell_set(const struct change *change)
{
	struct json_object *fields;

	print_change(change);
	fields = json_put_array(changes, change->name);
	json_put_string(fields, NULL, getenv(change->name));
	json_put_string(fields, NULL, change->value);
	json_put_string(fields, NULL, change->separators);
	assign_here(change->name, change->value);
}

void shell_save(void)
{
	assign(RECORD,
	       json_object_to_json_string_ext(changes,
					      JSON_C_TO_STRING_NOSLASHESCAPE));
}

static const char *field(struct json_object *fields, int index)
{
	return json_object_get_string(json_object_array_get_idx(fields, index));
}

static void restore_variable(const char *name, struct json_object *fields)
{
	const char *before = field(fields, FIELD_BEFORE);
	const char *after = field(fields, FIELD_AFTER);
	const char *separators = field(fields, FIELD_SEPARATORS);
	const char *current = getenv(name);
	char *added, *rest;

	if (current && !strcmp(current, after)) {
		assign(name, before);
	} else if (current && separators) {
		added = words_without(after, before ?: "", separators);
		rest = words_without(current, added, separators);
		assign(name, *rest ? rest : NULL);
		free(rest);
		free(added);
	}
}

/* The names are printed unquoted, so they must be nothing but names. */
static bool record_is_valid(struct json_object *record)
{
	if (!json_object_is_type(record, json_type_object))
		return false;
	json_object_object_foreach(record, name, fields)
	{
		if (!*name || isdigit(*name) ||
		    name[strspn(name, NAME_LETTERS)] ||
		    !json_object_is_type(fields, json_type_array) ||
		    !field(fields, FIELD_AFTER))
			return false;
	}
	return true;
}

static void restore_all(void)
{
	const char *text = getenv(RECORD);
	struct json_object *record;

	if (!text)
		return;
	record = json_tokener_parse(text);
	if (!record_is_valid(record))
		die(RECORD " is not as weft env left it; unset it");
	json_object_object_foreach(record, name, fields)
		restore_variable(name, fields);
	json_object_put(record);
	assign(RECORD, NULL);
}

void shell_start(const struct syntax *chosen)
{
	syntax = chosen;
	changes = json_root();
	restore_all();
	if (syntax->heading)
		fputs(syntax->heading, stdout);
}
