/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completions for peers' puts. */
#ifndef WEFT_DEV_WRITTEN_H
#define WEFT_DEV_WRITTEN_H

#include "device.h"

bool weft_written_take(struct weft_device *dev, const struct weft_event *event);
void weft_written_retry(struct weft_device *dev);
void weft_written_destroy(struct weft_device *dev);

#endif /* WEFT_DEV_WRITTEN_H */
