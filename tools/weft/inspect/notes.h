/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading what a program has said of itself. */
#ifndef TOOL_INSPECT_NOTES_H
#define TOOL_INSPECT_NOTES_H

#include "walk.h"

bool notes_read(struct walk *walk);

#endif /* TOOL_INSPECT_NOTES_H */
