/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Changes to a shell's environment.  Each is printed, and made in this process
 * too, so that getenv() sees what the shell will.
 */
#ifndef TOOL_SHELL_H
#define TOOL_SHELL_H

#include "syntax.h"

/*
 * Chooses how changes are printed, and takes back those of an earlier run, but
 * none that the user has made.
 */
void shell_start(const struct syntax *syntax);
/* The user may add to a list, and shell_start() then keeps the addition. */
void shell_set(const struct change *change);
/* Leaves a record of the changes in the shell, for shell_start(). */
void shell_save(void);

#endif /* TOOL_SHELL_H */
