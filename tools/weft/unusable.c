// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RDMA devices that the module cannot use, and its reasons. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "table.h"
#include "unusable.h"

int unusable_read(int fd, struct weft_unusable_info **devices)
{
	struct weft_unusable_info device = {};

	*devices = NULL;
	for (; !ioctl(fd, WEFT_IOC_UNUSABLE_INFO, &device); device.index++) {
		make_printable(device.device);
		*devices = must_have(reallocarray(*devices, device.index + 1,
						  sizeof(device)));
		(*devices)[device.index] = device;
	}
	if (errno != ENOENT)
		die("cannot list the unusable devices: %s", strerror(errno));
	return device.index;
}

void unusable_print(const struct weft_unusable_info *devices, int count)
{
	struct table *table = table_new("UNUSABLE\tREASON");

	for (int i = 0; i < count; i++)
		table_row(table, "%s\t%s", devices[i].device,
			  devices[i].reason);
	table_print(table);
}

void unusable_put(struct json_object *in,
		  const struct weft_unusable_info *devices, int count)
{
	struct json_object *list = json_put_array(in, "unusable_devices");

	for (int i = 0; i < count; i++) {
		struct json_object *out = json_put_object(list, NULL);

		json_put_string(out, "device", devices[i].device);
		json_put_string(out, "reason", devices[i].reason);
	}
}
