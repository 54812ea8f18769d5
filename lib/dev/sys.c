// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The system calls on /dev/weft. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys.h"
#include "uapi/weft.h"

int weft_sys_open(void)
{
	int fd = open("/dev/weft", O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	/* A device cgroup refuses with EPERM. */
	if (errno == EPERM)
		return -EACCES;
	return errno == ENOENT || errno == ENXIO ? -ENODEV : -errno;
}

void weft_sys_close(int fd)
{
	close(fd);
}

/* Setting up takes locks that give way to any signal. */
int weft_sys_ioctl(int fd, unsigned long cmd, void *arg)
{
	int ret = TEMP_FAILURE_RETRY(ioctl(fd, cmd, arg));

	return ret < 0 ? -errno : ret;
}

int weft_sys_enter(int fd, unsigned int flags)
{
	return ioctl(fd, WEFT_IOC_ENTER, (unsigned long)flags) ? -errno : 0;
}

int weft_sys_map(int fd, uint64_t offset, size_t size, void **addr)
{
	void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			 (off_t)offset);

	if (map == MAP_FAILED)
		return -errno;
	*addr = map;
	return 0;
}

void weft_sys_unmap(void *addr, size_t size)
{
	munmap(addr, size);
}

int weft_sys_membarrier(int cmd)
{
	return syscall(SYS_membarrier, cmd, 0, 0) ? -errno : 0;
}
