/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* NCCL's devices: the rails that were in use when the plug-in started. */
#ifndef WEFT_NCCL_DEVICE_H
#define WEFT_NCCL_DEVICE_H

#include <weft/rail.h>

#include "net.h"

struct device {
	struct weft_rail rail;
	struct nccl_properties_v8 properties;
	char name[80];
};

/* These three return an enum nccl_result.  The list is made only once. */
int devices_find(void);
int devices_count(int *count);
int device_get(int dev, const struct device **device);

/* Might a transfer take a rail that does not write aligned 128 bytes whole? */
bool devices_may_split_lines(void);

#endif /* WEFT_NCCL_DEVICE_H */
