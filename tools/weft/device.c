// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the module tells of the whole node. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device.h"

int device_try_open(struct weft_node_info *node)
{
	int fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0 && (errno == ENOENT || errno == ENXIO))
		return -ENODEV;
	if (fd < 0)
		return errno == EPERM ? -EACCES : -errno;
	if (ioctl(fd, WEFT_IOC_NODE_INFO, node) ||
	    node->abi < WEFT_ABI_VERSION) {
		close(fd);
		return -EPROTO;
	}
	return fd;
}

int device_open(struct weft_node_info *node)
{
	return check(device_try_open(node), "cannot use " DEVICE_PATH);
}
