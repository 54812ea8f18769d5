/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a context's groups and their pending collectives. */
#ifndef TOOL_INSPECT_GROUPS_H
#define TOOL_INSPECT_GROUPS_H

#include "walk.h"

bool groups_read(struct walk *walk);

#endif /* TOOL_INSPECT_GROUPS_H */
