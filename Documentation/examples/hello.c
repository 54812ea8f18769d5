// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <err.h>
#include <stdio.h>
#include <unistd.h>
#include <weft.h>

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", weft_strerror(result));
}

int main(void)
{
	struct weft_completion done;
	struct weft_addr addr;
	struct weft_ep *ep;
	weft_peer_t peer;
	char buf[32];
	int fds[2], pid = pipe(fds) ? -1 : fork();

	check(weft_open(&ep, NULL));
	/* The parent hands its address to the child, by any means. */
	if (pid > 0 && write(fds[1], weft_address(ep), sizeof(addr)) > 0) {
		check(weft_recv(ep, WEFT_ANY_PEER, buf, sizeof(buf), 7, NULL));
	} else if (pid == 0 && read(fds[0], &addr, sizeof(addr)) > 0) {
		check(weft_peer_add(ep, &addr, &peer));
		check(weft_send(ep, peer, "hello, weft", 11, 7, NULL));
	} else {
		err(1, "cannot pass the address on");
	}
	check(weft_wait(ep, &done, 1, -1));
	check(done.status);
	if (done.flags & WEFT_RECV)
		printf("received \"%.*s\"\n", (int)done.len, buf);
	weft_close(ep);
}
