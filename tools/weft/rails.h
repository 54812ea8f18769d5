/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ports of RDMA devices that the module uses. */
#ifndef TOOL_RAILS_H
#define TOOL_RAILS_H

#include <netinet/in.h>

#include "output.h"
#include "uapi/weft.h"

/* Returns how many there are; *@rails is to be freed. */
int rails_read(int fd, uint32_t query, struct weft_rail_info **rails);
bool rail_is_ready(const struct weft_rail_info *rail);
/* "25 Gb/s", or "unknown". */
struct short_text rail_speed(const struct weft_rail_info *rail);
/* For an address as a rail has it.  Returns @text, or NULL if it is zero. */
const char *ip_text(const uint8_t *bytes, char text[INET6_ADDRSTRLEN]);
/* Returns @text, or NULL if the rail has no address. */
const char *rail_address(const struct weft_rail_info *rail,
			 char text[INET6_ADDRSTRLEN]);

void rails_print(const struct weft_rail_info *rails, int count);
void rails_put(struct json_object *in, const struct weft_rail_info *rails,
	       int count);

#endif /* TOOL_RAILS_H */
