/* SPDX-License-Identifier: GPL-2.0 */
/* The entry point for ioctls. */
#ifndef WEFT_DRIVER_IOCTL_H
#define WEFT_DRIVER_IOCTL_H

#include <linux/fs.h>

long weft_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

#endif /* WEFT_DRIVER_IOCTL_H */
