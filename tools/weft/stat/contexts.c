// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding the receive contexts of this node. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../device.h"
#include "contexts.h"

void contexts_list(struct contexts *contexts)
{
	struct weft_context_info info = {};
	struct weft_node_info node;
	int fd = device_open(&node);

	*contexts = (struct contexts){};
	while (!ioctl(fd, WEFT_IOC_CONTEXT_INFO, &info)) {
		make_printable(info.command);
		*vector_add(*contexts) = info;
	}
	if (errno != ENOENT)
		die("cannot list the endpoints: %s", strerror(errno));
	close(fd);
}
