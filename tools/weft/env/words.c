// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lists in a string, such as "a:b". */
#include <stdlib.h>
#include <string.h>

#include "words.h"

static bool has_word(const char *list, const char *word, size_t len,
		     const char *separators)
{
	for (size_t n; *list; list += n + !!list[n]) {
		n = strcspn(list, separators);
		if (n == len && !memcmp(list, word, len))
			return true;
	}
	return false;
}

char *words_without(const char *list, const char *unwanted,
		    const char *separators)
{
	char *kept = zalloc(strlen(list) + 1, 1), *end = kept;

	for (size_t n; *list; list += n + !!list[n]) {
		n = strcspn(list, separators);
		if (!n || has_word(unwanted, list, n, separators))
			continue;
		if (end > kept)
			*end++ = *separators;
		end = mempcpy(end, list, n);
	}
	return kept;
}

char *words_union(const char *list, const char *more, const char *separators)
{
	char *lacking = words_without(more, list, separators);
	char *all = format("%s%.*s%s", list, *list && *lacking, separators,
			   lacking);

	free(lacking);
	return all;
}
