// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters by name. */
#include "../dev/device.h"
#include "../dev/sys.h"
#include "counter_names.h"

const char *weft_counter_name(unsigned int index)
{
	int id;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		if (weft_counter_names[id] && !index--)
			return weft_counter_names[id];
	return NULL;
}

int weft_counter(struct weft_ep *ep, const char *name, uint64_t *value)
{
	struct weft_counters counters;
	int id, fd, err;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		if (weft_counter_names[id] &&
		    !strcmp(weft_counter_names[id], name))
			break;
	if (id == WEFT_NR_COUNTERS)
		return -ENOENT;

	fd = ep ? weft_device_of(ep->rx)->fd : weft_sys_open();
	if (fd < 0)
		return fd;
	err = weft_sys_ioctl(fd, WEFT_IOC_COUNTERS, &counters);
	if (!ep)
		weft_sys_close(fd);
	if (!err)
		*value = counters.value[id];
	return err;
}
