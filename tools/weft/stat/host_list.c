// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lists of hosts, as launchers take them. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host_list.h"

#define FILE_MAX (16 << 20)
#define BLANKS " \t\r\n"

static char *skip_mark(char *text)
{
	return strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) ?
		       text :
		       text + strlen(UTF8_MARK);
}

static bool name_is_valid(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("-._@:%", *c))
			return false;
	return *name && *name != '-';
}

/* @word may be empty, or end with a number of slots. */
static char *host_list_add_word(struct host_list *list, char *word)
{
	char *slots = strchr(word, ':');

	if (!*word)
		return NULL;
	/* An IPv6 address has several colons. */
	if (slots && slots != word && slots == strrchr(word, ':'))
		*slots = '\0';
	if (name_is_valid(word)) {
		*vector_add(*list) = format("%s", word);
		return NULL;
	}
	make_printable(word);
	return format("'%.80s' is not a host's name%s", word,
		      strchr(word, '[') ?
			      "; \"scontrol show hostnames\" expands a range" :
			      "");
}

static int name_compare(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Some files name a host once for each of its slots. */
static void host_list_drop_repeats(struct host_list *list)
{
	size_t kept = 0;

	vector_sort(*list, name_compare);
	vector_for_each(name, *list) {
		if (kept && !name_compare(&list->items[kept - 1], name))
			free(*name);
		else
			list->items[kept++] = *name;
	}
	list->count = kept;
}

char *host_list_add(struct host_list *list, const char *names)
{
	char *copy = format("%s", names), *rest = copy, *problem = NULL;

	while (rest && !problem)
		problem = host_list_add_word(
			list, skip_mark(strsep(&rest, "," BLANKS)));
	free(copy);
	host_list_drop_repeats(list);
	return problem || list->count ? problem :
					format("the list names no host");
}

char *host_list_add_lines(struct host_list *list, const char *path, char *text,
			  size_t len)
{
	if (memchr(text, '\0', len))
		return format("%s is UTF-16 or binary; save it as plain text",
			      path);
	for (size_t number = 1; text; number++) {
		char *word = skip_mark(text),
		     *end = text + strcspn(text, "\r\n");
		char *cause, *problem;

		text = *end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
		*end = '\0';
		word += strspn(word, BLANKS);
		word[strcspn(word, "#" BLANKS)] = '\0';
		cause = host_list_add_word(list, word);
		if (!cause)
			continue;
		problem = format("%s, line %zu: %s", path, number, cause);
		free(cause);
		return problem;
	}
	host_list_drop_repeats(list);
	return list->count ? NULL : format("%s names no host", path);
}

char *host_list_add_file(struct host_list *list, const char *path)
{
	char *text = zalloc(FILE_MAX + 2, 1), *problem;
	FILE *file = fopen(path, "re");
	size_t len = file ? fread(text, 1, FILE_MAX + 1, file) : 0;

	if (!file || ferror(file))
		problem = format("cannot read %s: %s", path, strerror(errno));
	else if (len > FILE_MAX)
		problem = format(
			"%s is longer than the %s that a list of hosts may be",
			path, size_text(FILE_MAX));
	else
		problem = host_list_add_lines(list, path, text, len);
	if (file)
		fclose(file);
	free(text);
	return problem;
}

void host_list_free(struct host_list *list)
{
	vector_for_each(name, *list)
		free(*name);
	free(list->items);
}
