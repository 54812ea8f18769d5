// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Having the module hold a buffer: pinning it, or importing a dma-buf. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/mem.h>

#include "../api/error.h"
#include "../dev/device.h"
#include "../dev/sys.h"

ASSERT_SAME(WEFT_IMPORTS_MAX, WEFT_MAX_IMPORTS);

int weft_pin(struct weft_ep *ep, void *buf, size_t len)
{
	struct weft_buffer arg = { .addr = (uintptr_t)buf, .len = len };
	int err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_PIN,
				 &arg);

	return err ? weft_explain(err, "cannot pin %zu bytes: %s", len,
				  weft_strerror(err)) :
		     0;
}

static bool parse_pci(const char *text, struct weft_import_dmabuf *arg)
{
	unsigned int bus, slot, function;
	int end = 0;

	if (sscanf(text, "%8x:%2x:%2x.%1x%n", &arg->domain, &bus, &slot,
		   &function, &end) != 4 ||
	    text[end] || slot > 31 || function > 7)
		return false;
	arg->flags = WEFT_IMPORT_PCI;
	arg->bus = bus;
	arg->devfn = slot << 3 | function;
	return true;
}

static int explain_unreachable(int fd, const char *why)
{
	return weft_explain(
		-ENOMEDIUM,
		"the CPU cannot map dma-buf %d, and no NIC can move it: %s", fd,
		why);
}

int weft_dmabuf_import(struct weft_ep *ep, int fd, uint64_t offset, size_t len,
		       const char *pci, void **buf)
{
	struct weft_import_dmabuf arg = { .fd = fd,
					  .offset = offset,
					  .len = len };
	int err;

	if (pci && !parse_pci(pci, &arg))
		return weft_explain(
			-EINVAL, "'%s' is not a PCI address like 0000:41:00.0",
			pci);
	err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_IMPORT, &arg);
	switch (err) {
	case 0:
		*buf = (void *)(uintptr_t)arg.addr;
		return 0;
	case -EMEDIUMTYPE:
		return weft_explain(err, "descriptor %d is not a dma-buf", fd);
	case -ERANGE:
		return weft_explain(err,
				    "%zu bytes at offset %" PRIu64
				    " are needed, and the dma-buf has %jd",
				    len, offset,
				    (intmax_t)lseek(fd, 0, SEEK_END));
	case -ENXIO:
		return weft_explain(err, "there is no PCI device %s", pci);
	case -ENODEV:
		return explain_unreachable(
			fd,
			"no rail is InfiniBand or RoCE hardware without bounce buffers");
	case -EXDEV:
		return explain_unreachable(
			fd,
			"each is down, or refused by its driver: see to PCIe peer-to-peer");
	case -ENOPKG:
		return explain_unreachable(
			fd,
			"without CONFIG_DMABUF_MOVE_NOTIFY the kernel would pin it in the host's RAM");
	default:
		return weft_explain(
			err, "cannot import %zu bytes of descriptor %d: %s",
			len, fd, weft_strerror(err));
	}
}

int weft_dmabuf_release(struct weft_ep *ep, void *buf)
{
	uint64_t addr = (uintptr_t)buf;
	int err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_RELEASE,
				 &addr);

	return err ? weft_explain(err, "%p is not an import of this process",
				  buf) :
		     0;
}
