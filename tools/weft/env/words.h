/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists in a string, such as "a:b", whose words end at any of @separators. */
#ifndef TOOL_WORDS_H
#define TOOL_WORDS_H

#include "../util.h"

/* These return a new list, to be freed.  It uses the first of @separators. */
char *words_without(const char *list, const char *unwanted,
		    const char *separators);
/* @list as it is, then the words of @more that it lacks. */
char *words_union(const char *list, const char *more, const char *separators);

#endif /* TOOL_WORDS_H */
