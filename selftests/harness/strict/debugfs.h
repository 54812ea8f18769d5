/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_DEBUGFS_H
#define STRICT_DEBUGFS_H

#include "device.h"

void strict_debugfs_add(struct strict_dev *dev, const char *name);
void strict_debugfs_remove(struct strict_dev *dev);

#endif /* STRICT_DEBUGFS_H */
