/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How each shell, and each kind of site's file, writes a variable's change. */
#ifndef TOOL_SYNTAX_H
#define TOOL_SYNTAX_H

#include <stdbool.h>

/* What a file, which is read later, does with the value that a user has. */
enum join {
	JOIN_REPLACE,
	/* The user's stays. */
	JOIN_YIELD,
	JOIN_BEFORE,
	JOIN_AFTER,
};

struct change {
	const char *name;
	/* NULL unsets the variable, which only a shell is asked to do. */
	const char *value;
	enum join join;
	/* Set only for a list, which is joined before or after. */
	const char *separators;
};

struct syntax {
	/* As --format takes it */
	const char *name;
	/* Set only for a file, which is for all users and has no --unset. */
	const char *heading;
	/* It can set Open MPI's parameters, and no other variable. */
	bool only_open_mpi;
	/* A value may hold a line break. */
	bool multiline;
	void (*print)(const struct change *change);
};

/* Ends with a usage error if there is none of that name. */
const struct syntax *syntax_find(const char *name);

#endif /* TOOL_SYNTAX_H */
