// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What each error means in weft. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

#include "error.h"

static __thread char detail[256];

static const char *const texts[] = {
	[0] = "success",
	[EACCES] =
		"no rights to /dev/weft: run 'chmod 666 /dev/weft' as root, or pass the device into the container",
	[EADDRINUSE] =
		"another endpoint of this user listens under that name on this node",
	[EAGAIN] = "no room now: poll the queue and try again",
	[EBADMSG] = "a ring holds garbage, or the peer broke the protocol",
	[ECANCELED] = "cancelled on this side",
	[ECONNABORTED] =
		"a member aborted the group: leave it, and join another",
	[ECONNREFUSED] =
		"the peer refused: its address is wrong, or it belongs to another user and was not opened with WEFT_ANY_USER",
	[ECONNRESET] = "the peer closed, exited or was killed",
	[EDESTADDRREQ] =
		"the peer's address is not known: pass it to weft_peer_add()",
	[EDOM] =
		"the members of a group disagree about a collective: join with WEFT_GROUP_CHECK to have the difference named",
	[EHOSTDOWN] =
		"the offload engine failed during this collective; later ones do without it",
	[EMEDIUMTYPE] =
		"the descriptor is not of the kind needed, such as a dma-buf",
	[ESTALE] =
		"the io_uring entry was used again before the kernel read it: link entries with weft_uring_link()",
	[EFAULT] = "the buffer is not mapped, or not with the rights needed",
	[EHOSTUNREACH] =
		"no RDMA route to the peer's node: check 'weft info' on both, and that both loaded a key before their endpoints were opened",
	[EILSEQ] = "a compressed message was damaged on its way: send it again",
	[EINVAL] = "a flag, peer, address, count or attribute is not valid",
	[EISCONN] =
		"the endpoint has a name already: call weft_unlisten() first",
	[EKEYREJECTED] =
		"the peer's node has another cluster key: copy /etc/weft/key to it and run 'weft key' there",
	[EKEYREVOKED] =
		"no region or shared segment has this key: it is wrong, or the memory was withdrawn or unmapped",
	[EMSGSIZE] =
		"the message is longer than the receive buffer, or than an inject may be",
	[ENOBUFS] =
		"the message lies behind more unexpected ones than the cap allows: receive those first, or raise or unset unexpected_max (FI_WEFT_UNEXPECTED_MAX)",
	[ENODEV] =
		"the weft module is not loaded: run 'modprobe weft' as root, and give a container /dev/weft",
	[ENOKEY] =
		"this node has no cluster key: run 'weft key' as root, with the same /etc/weft/key on every node",
	[ENOMEDIUM] =
		"neither the CPU nor a NIC can reach a device buffer, here or at the peer: see to the rails, or use host memory",
	[ENOMSG] = "no such message has arrived",
	[ENOSPC] =
		"a limit on endpoints, threads, peers, regions, shared segments, imports, groups or operations is reached: see 'weft info'",
	[ENOSYS] =
		"the membarrier system call is forbidden or missing: allow it in the seccomp profile",
	[ENXIO] = "there is no such host, or no such PCI device",
	[EOPNOTSUPP] =
		"the region was registered without the right for this operation",
	[EPERM] =
		"not permitted: an endpoint works only in the process that opened it, and loading a key needs root",
	[EPROTO] =
		"versions differ: use one release of weft on all nodes, and a library no newer than the module",
	[EPROTONOSUPPORT] =
		"this kernel has no io_uring commands, which came with Linux 6.1: use the library's own calls, and wait with weft_fd()",
	[ERANGE] =
		"the offset and length lie outside the region or shared segment",
	[EREMOTEIO] =
		"the peer's buffer is not mapped, or not with the rights needed",
	[ESRCH] =
		"nothing listens under that name: each node, and each user on it, has names of its own",
	[ETIMEDOUT] =
		"the peer's node stopped answering, or the path to it drops long packets: see weft doctor HOST",
	[EXDEV] = "the shared segment is on another node",
};

const char *weft_strerror(int err)
{
	unsigned int code = err < 0 ? -(unsigned int)err : err;

	if (code < sizeof(texts) / sizeof(*texts) && texts[code])
		return texts[code];
	return strerrordesc_np((int)code) ?: "unknown error";
}

int weft_explain(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	return err;
}

const char *weft_error_detail(void)
{
	return detail;
}
