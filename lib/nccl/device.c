// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* NCCL's devices: the rails that were in use when the plug-in started. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "device.h"
#include "log.h"

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static struct device devices[WEFT_RAILS_MAX];
static int nr_devices;
static bool any_splits_lines;

/* iWARP cuts a write where TCP's segments end, and places them in any order. */
static bool rail_splits_lines(const struct weft_rail *rail)
{
	return rail->copies || !strcmp(rail->transport, "iWARP");
}

/* NCCL takes devices with equal GUIDs and ports to share one cable. */
static uint64_t rail_guid(const struct weft_rail *rail, uint64_t fallback)
{
	char path[PATH_MAX];
	unsigned int part;
	uint64_t guid = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/node_guid",
		 rail->device);
	file = fopen(path, "re");
	if (!file)
		return fallback;
	while (fscanf(file, "%4x:", &part) == 1)
		guid = guid << 16 | part;
	fclose(file);
	return guid ?: fallback;
}

/* NCCL finds the switches above a NIC in its path under /sys/devices. */
static const char *rail_pci_path(const struct weft_rail *rail)
{
	char link[64];

	snprintf(link, sizeof(link), "/sys/bus/pci/devices/%s", rail->pci);
	return *rail->pci ? realpath(link, NULL) : NULL;
}

static void device_add(const struct weft_rail *rail)
{
	struct device *device = &devices[nr_devices++];

	device->rail = *rail;
	snprintf(device->name, sizeof(device->name),
		 rail->port == 1 ? "%s" : "%s/%u", rail->device, rail->port);
	/*
	 * weft takes a GPU's memory only as a dma-buf.  A failover may take any
	 * rail, so if one splits lines, NCCL must keep its buffers on the host.
	 */
	device->properties = (struct nccl_properties_v8){
		.name = device->name,
		.pci_path = rail_pci_path(rail),
		.guid = rail_guid(rail, nr_devices),
		.memories = NCCL_MEMORY_HOST |
			    (any_splits_lines ? 0 : NCCL_MEMORY_DMABUF),
		.speed = (int)rail->speed,
		.port = (int)rail->port,
		.max_connections = WEFT_PEERS_MAX,
		.max_group = NCCL_GROUP_MAX,
	};
	log_info("device %d is %s, %u Mb/s, at %s, for %s", nr_devices - 1,
		 device->name, rail->speed, *rail->pci ? rail->pci : "no bus",
		 any_splits_lines ? "host memory" : "host and GPU memory");
}

/* Warns if one such rail slows the others, as a management port may. */
static void devices_note_splitting(const struct weft_rail *rails, int count)
{
	const struct weft_rail *splits = NULL;
	bool any_whole = false;

	for (int i = 0; i < count; i++) {
		if (rail_splits_lines(&rails[i]))
			splits = &rails[i];
		else
			any_whole = true;
	}
	any_splits_lines = splits;
	if (splits && any_whole)
		log_warning(
			"%s may write a flag before its data, so all receives are copied through host memory; leave it out with the module's parameter rails",
			splits->device);
}

/*
 * NCCL pairs devices by number across nodes.  The module's order will not do,
 * since a NIC that has been reset comes last there.
 */
static int rail_compare_names(const void *first, const void *second)
{
	const struct weft_rail *a = first, *b = second;

	return strverscmp(a->device, b->device) ?: (int)a->port - (int)b->port;
}

static int devices_add_rails(void)
{
	struct weft_rail rails[WEFT_RAILS_MAX];
	int count = weft_rail_list(rails, WEFT_RAILS_MAX);

	if (count < 0)
		return log_error(-ENODEV, "cannot start: %s",
				 weft_strerror(count));
	count = MIN(count, WEFT_RAILS_MAX);
	qsort(rails, count, sizeof(*rails), rail_compare_names);
	devices_note_splitting(rails, count);
	for (int i = 0; i < count; i++)
		if (!rails[i].standby)
			device_add(&rails[i]);
	if (!nr_devices)
		return log_error(
			-ENODEV,
			"cannot start: no rail is listening; run weft doctor");
	return NCCL_SUCCESS;
}

int devices_find(void)
{
	int result;

	pthread_mutex_lock(&devices_lock);
	result = nr_devices ? NCCL_SUCCESS : devices_add_rails();
	pthread_mutex_unlock(&devices_lock);
	return result;
}

int devices_count(int *count)
{
	*count = nr_devices;
	return NCCL_SUCCESS;
}

int device_get(int dev, const struct device **device)
{
	if (dev < 0 || dev >= nr_devices)
		return log_error(-EINVAL,
				 "there is no device %d, only %d in all", dev,
				 nr_devices);
	*device = &devices[dev];
	return NCCL_SUCCESS;
}

bool devices_may_split_lines(void)
{
	return any_splits_lines;
}
