/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA devices that the module cannot use. */
#ifndef TOOL_UNUSABLE_H
#define TOOL_UNUSABLE_H

#include "output.h"
#include "uapi/weft.h"

/* Returns how many there are; *@devices is to be freed. */
int unusable_read(int fd, struct weft_unusable_info **devices);
void unusable_print(const struct weft_unusable_info *devices, int count);
void unusable_put(struct json_object *in,
		  const struct weft_unusable_info *devices, int count);

#endif /* TOOL_UNUSABLE_H */
