// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

#define EXPORTER "/dev/weft-exporter"

int exporter(unsigned long cmd, unsigned long arg)
{
	static int fd = -1;
	int ret;

	if (fd < 0 && access(EXPORTER, F_OK))
		CHECK_EQ(system("modprobe weft_exporter"), 0);
	if (fd < 0)
		fd = open(EXPORTER, O_RDWR | O_CLOEXEC);
	ret = ioctl(fd, cmd, arg);
	CHECK_SYS(ret);
	return ret;
}

struct exporter_counts exporter_counts(void)
{
	struct exporter_counts counts;

	exporter(EXPORTER_COUNTS, (uintptr_t)&counts);
	return counts;
}

static int make_udmabuf(size_t size)
{
	struct udmabuf_create arg = {
		.memfd = memfd_create("pages", MFD_ALLOW_SEALING), .size = size
	};
	int device = open("/dev/udmabuf", O_RDWR), fd;

	CHECK_SYS(ftruncate(arg.memfd, size));
	CHECK_SYS(fcntl(arg.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	fd = ioctl(device, UDMABUF_CREATE, &arg);
	CHECK_SYS(fd);
	close(device);
	close(arg.memfd);
	return fd;
}

struct device_buffer device_alloc(struct weft_ep *ep, uint32_t device,
				  size_t len)
{
	struct exporter_buffer arg = {
		.device = device, .size = (SKEW + len + PAGE) / PAGE * PAGE
	};
	struct device_buffer buffer = { .len = len };
	void *buf;

	buffer.fd = device == UDMABUF ?
			    make_udmabuf(arg.size) :
			    exporter(EXPORTER_CREATE, (uintptr_t)&arg);
	strcpy(buffer.pci, arg.pci);
	buffer.bytes = mmap(NULL, arg.size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    buffer.fd, 0);
	CHECK(buffer.bytes != MAP_FAILED);
	buffer.bytes += SKEW;
	CHECK_EQ(weft_dmabuf_import(ep, buffer.fd, SKEW, len,
				    *arg.pci ? arg.pci : NULL, &buf),
		 0);
	buffer.buf = buf;
	return buffer;
}

void device_free(struct weft_ep *ep, struct device_buffer *buffer)
{
	CHECK_EQ(weft_dmabuf_release(ep, buffer->buf), 0);
	CHECK_SYS(munmap(buffer->bytes - SKEW, SKEW + buffer->len + 1));
	close(buffer->fd);
}
