/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the module tells of the whole node. */
#ifndef TOOL_DEVICE_H
#define TOOL_DEVICE_H

#include "uapi/weft.h"
#include "util.h"

#define DEVICE_PATH "/dev/weft"

/* Returns a descriptor, or an error as weft_open() would. */
int device_try_open(struct weft_node_info *node);
/* Returns a descriptor, or ends the program. */
int device_open(struct weft_node_info *node);

#endif /* TOOL_DEVICE_H */
