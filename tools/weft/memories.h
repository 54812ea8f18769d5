/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The node's memories, as weft_mem_alloc() knows them. */
#ifndef TOOL_MEMORIES_H
#define TOOL_MEMORIES_H

#include "output.h"

void memories_print(void);
void memories_put(struct json_object *in);

#endif /* TOOL_MEMORIES_H */
