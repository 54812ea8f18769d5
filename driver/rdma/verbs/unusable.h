/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices that weft cannot use, kept to tell the administrator why. */
#ifndef WEFT_RDMA_UNUSABLE_H
#define WEFT_RDMA_UNUSABLE_H

#include "../../../uapi/weft.h"
#include "device.h"

int weft_unusable_add(struct ib_device *ib, const char *reason);
void weft_unusable_remove(struct ib_device *ib);
int weft_unusable_describe(struct weft_unusable_info *info);

#endif /* WEFT_RDMA_UNUSABLE_H */
