// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The list of rails. */
#include <errno.h>
#include <string.h>
#include <weft/rail.h>

#include "../dev/sys.h"
#include "uapi/weft.h"

#define RAIL_READY (WEFT_RAIL_UP | WEFT_RAIL_LISTENING)

static void rail_describe(struct weft_rail *rail,
			  const struct weft_rail_info *info)
{
	*rail = (struct weft_rail){
		.port = info->port,
		.speed = info->speed,
		.standby = info->flags & WEFT_RAIL_STANDBY,
		.copies = info->flags & WEFT_RAIL_COPIES,
	};
	memcpy(rail->device, info->device, sizeof(rail->device));
	memcpy(rail->pci, info->pci, sizeof(rail->pci));
	memcpy(rail->transport, info->transport, sizeof(rail->transport));
}

static int rails_read(int fd, struct weft_rail *list, int max)
{
	struct weft_node_info node = {};
	int count = 0, err = weft_sys_ioctl(fd, WEFT_IOC_NODE_INFO, &node);

	if (!err && !(node.flags & WEFT_NODE_HAS_KEY))
		return -ENOKEY;
	for (uint32_t index = 0; !err; index++) {
		struct weft_rail_info info = { .index = index };

		err = weft_sys_ioctl(fd, WEFT_IOC_RAIL_INFO, &info);
		if (err || (info.flags & RAIL_READY) != RAIL_READY)
			continue;
		if (count < max)
			rail_describe(&list[count], &info);
		count++;
	}
	return err == -ENOENT ? count : err;
}

int weft_rail_list(struct weft_rail *list, int max)
{
	int ret, fd = weft_sys_open();

	if (fd < 0)
		return fd;
	ret = rails_read(fd, list, max);
	weft_sys_close(fd);
	return ret;
}
