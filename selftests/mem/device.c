// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../harness/process.h"
#include "device.h"

#define EXPORTER "/dev/weft-exporter"

int exporter(unsigned long cmd, unsigned long arg)
{
	static pid_t opener;
	static int fd;
	int ret;

	/* A peer on this node starts with its parent's descriptors closed. */
	if (opener != getpid()) {
		if (access(EXPORTER, F_OK))
			CHECK_EQ(system("modprobe weft_exporter"), 0);
		fd = open(EXPORTER, O_RDWR | O_CLOEXEC);
		opener = getpid();
	}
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

void device_use_nics(bool use)
{
	write_text(ATTACH, use ? "1" : "0");
	write_text(MOVE_NOTIFY, use ? "1" : "0");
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

static size_t dmabuf_size(size_t len)
{
	return (SKEW + len + PAGE) / PAGE * PAGE;
}

char *device_bytes(struct device_buffer *buffer)
{
	char *at = buffer->bytes ? buffer->bytes - SKEW : NULL;

	at = mmap(at, dmabuf_size(buffer->len), PROT_READ | PROT_WRITE,
		  MAP_SHARED | (at ? MAP_FIXED : 0), buffer->fd, 0);
	CHECK(at != MAP_FAILED);
	buffer->bytes = at + SKEW;
	return buffer->bytes;
}

void device_move(struct device_buffer *buffer)
{
	exporter(EXPORTER_MOVE, buffer->fd);
	device_bytes(buffer);
}

struct device_buffer device_export_refusing(uint32_t device, size_t len,
					    const char *nic)
{
	struct exporter_buffer arg = { .device = device,
				       .size = dmabuf_size(len) };
	struct device_buffer buffer = { .len = len };

	strcpy(arg.refuses, nic);
	buffer.fd = device == UDMABUF ?
			    make_udmabuf(arg.size) :
			    exporter(EXPORTER_CREATE, (uintptr_t)&arg);
	strcpy(buffer.pci, arg.pci);
	device_bytes(&buffer);
	return buffer;
}

struct device_buffer device_export(uint32_t device, size_t len)
{
	return device_export_refusing(device, len, "");
}

void device_import(struct weft_ep *ep, struct device_buffer *buffer)
{
	void *buf;

	CHECK_EQ(weft_dmabuf_import(ep, buffer->fd, SKEW, buffer->len,
				    *buffer->pci ? buffer->pci : NULL, &buf),
		 0);
	buffer->buf = buf;
}

struct device_buffer device_alloc(struct weft_ep *ep, uint32_t device,
				  size_t len)
{
	struct device_buffer buffer = device_export(device, len);

	device_import(ep, &buffer);
	return buffer;
}

void device_close(struct device_buffer *buffer)
{
	CHECK_SYS(munmap(buffer->bytes - SKEW, dmabuf_size(buffer->len)));
	close(buffer->fd);
}

void device_free(struct weft_ep *ep, struct device_buffer *buffer)
{
	CHECK_EQ(weft_dmabuf_release(ep, buffer->buf), 0);
	device_close(buffer);
}

void device_send_compressed(struct peer *to, struct device_buffer *buffer,
			    size_t len)
{
	struct weft_msg msg = { .iov = &(struct iovec){ buffer->buf, len },
				.iov_count = 1,
				.peer = to->id,
				.tag = 1 };

	memset(buffer->bytes, 7, len);
	CHECK_EQ(weft_sendmsg(to->ep, &msg, WEFT_COMPRESS), 0);
	await_status(to->ep, 0);
	CHECK(counter(to->ep, "rdma.bytes_saved"));
}
