/* SPDX-License-Identifier: GPL-2.0 */
/* The files in /sys/kernel/debug/weft. */
#ifndef WEFT_RDMA_DEBUGFS_H
#define WEFT_RDMA_DEBUGFS_H

void weft_debugfs_init(void);
void weft_debugfs_exit(void);

#endif /* WEFT_RDMA_DEBUGFS_H */
