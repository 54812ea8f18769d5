/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef STRICT_MR_H
#define STRICT_MR_H

#include "device.h"

void strict_set_mr_verbs(struct ib_device_ops *ops);

#endif /* STRICT_MR_H */
