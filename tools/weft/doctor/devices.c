// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whether the node has RDMA devices that weft can use. */
#include <stdlib.h>

#include "../unusable.h"
#include "doctor.h"

void check_devices(int fd, int nr_rails)
{
	struct weft_unusable_info *devices;
	int count = unusable_read(fd, &devices);

	for (int i = 0; i < count; i++) {
		finding(WARNING, "rdma", "weft cannot use %s: %s",
			devices[i].device, devices[i].reason);
		remedy(nr_rails ?
			       "nothing, if the other devices are enough" :
			       "between nodes, use another NIC, or this one's own libfabric provider");
	}
	free(devices);
	if (count || nr_rails)
		return;
	finding(WARNING, "rdma",
		"there is no device, so no other node can be reached");
	remedy("load the NIC's driver; or without one: sudo rdma link add rxe0 type rxe netdev INTERFACE");
}
