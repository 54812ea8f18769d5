// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded: spoils the last byte of each long message that a program sends. */
#include <dlfcn.h>
#include <weft.h>

#define LONG_MESSAGE 1000

int weft_send(struct weft_ep *ep, weft_peer_t peer, const void *buf, size_t len,
	      uint64_t tag, void *context)
{
	typeof(weft_send) *real_send = dlsym(RTLD_NEXT, __func__);

	if (len >= LONG_MESSAGE)
		((unsigned char *)buf)[len - 1] += 1;
	return real_send(ep, peer, buf, len, tag, context);
}
