// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every node lists two rails, though nothing travels on them. */
#include <errno.h>
#include <stdio.h>

#include "rail.h"

#define NR_RAILS 2

int rail_info(struct weft_rail_info *info)
{
	if (info->index >= NR_RAILS)
		return -ENOENT;
	snprintf(info->device, sizeof(info->device), "model%u", info->index);
	info->flags = WEFT_RAIL_UP | WEFT_RAIL_LISTENING;
	info->port = 1;
	info->speed = 400000;
	return 0;
}
