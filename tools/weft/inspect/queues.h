/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a context's messages and one-sided operations. */
#ifndef TOOL_INSPECT_QUEUES_H
#define TOOL_INSPECT_QUEUES_H

#include "walk.h"

bool queues_read(struct walk *walk);

#endif /* TOOL_INSPECT_QUEUES_H */
