// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* NCCL's devices: the rails that were in use when the plug-in started. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "device.h"
#include "log.h"

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static struct device devices[WEFT_RAILS_MAX];
static int nr_devices;
static bool any_rail_copies;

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
	 * weft takes a GPU's memory only as a dma-buf.  Where the NIC cannot
	 * reach that, NCCL must keep its buffers in host memory.
	 */
	device->properties = (struct nccl_properties_v8){
		.name = device->name,
		.pci_path = rail_pci_path(rail),
		.guid = rail_guid(rail, nr_devices),
		.memories = NCCL_MEMORY_HOST |
			    (rail->copies ? 0 : NCCL_MEMORY_DMABUF),
		.speed = (int)rail->speed,
		.port = (int)rail->port,
		.max_connections = WEFT_PEERS_MAX,
		.max_group = NCCL_GROUP_MAX,
	};
	log_info("device %d is %s, %u Mb/s, at %s, for %s", nr_devices - 1,
		 device->name, rail->speed, *rail->pci ? rail->pci : "no bus",
		 rail->copies ? "host memory" : "host and GPU memory");
}

static int devices_add_rails(void)
{
	struct weft_rail rails[WEFT_RAILS_MAX];
	int count = weft_rail_list(rails, WEFT_RAILS_MAX);

	if (count < 0)
		return log_error(-ENODEV, "cannot start: %s",
				 weft_strerror(count));
	for (int i = 0; i < count && i < WEFT_RAILS_MAX; i++) {
		any_rail_copies |= rails[i].copies;
		if (!rails[i].standby)
			device_add(&rails[i]);
	}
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

bool devices_may_copy(void)
{
	return any_rail_copies;
}
