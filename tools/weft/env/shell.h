/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Changes to the calling shell's environment.  Each is printed as a command,
 * and made in this process too, so that getenv() sees what the shell will.
 */
#ifndef TOOL_SHELL_H
#define TOOL_SHELL_H

void shell_set(const char *name, const char *value);
/* For a list that the user may add to before shell_restore(). */
void shell_set_list(const char *name, const char *value,
		    const char *separators);
/* Leaves a record of the changes in the shell, for shell_restore(). */
void shell_save(void);
/* Takes back the changes of an earlier run, but none that the user has made. */
void shell_restore(void);

#endif /* TOOL_SHELL_H */
