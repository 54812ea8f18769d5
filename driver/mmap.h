/* SPDX-License-Identifier: GPL-2.0 */
/* The entry point for mappings. */
#ifndef WEFT_DRIVER_MMAP_H
#define WEFT_DRIVER_MMAP_H

#include <linux/fs.h>

int weft_mmap(struct file *file, struct vm_area_struct *vma);

#endif /* WEFT_DRIVER_MMAP_H */
