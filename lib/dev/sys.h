/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Every call that the library makes on /dev/weft, and membarrier(2).  The
 * native tests link a model in place of sys.c.  Errors are negative errnos.
 */
#ifndef WEFT_SYS_H
#define WEFT_SYS_H

#include <stddef.h>
#include <stdint.h>

/* Returns a descriptor that epoll accepts. */
int weft_sys_open(void);
void weft_sys_close(int fd);
int weft_sys_ioctl(int fd, unsigned long cmd, void *arg);
int weft_sys_enter(int fd, unsigned int flags);
int weft_sys_map(int fd, uint64_t offset, size_t size, void **addr);
void weft_sys_unmap(void *addr, size_t size);
int weft_sys_membarrier(int cmd);

#endif /* WEFT_SYS_H */
