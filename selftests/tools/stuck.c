// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job that will never end: its receives and its messages do not match. */
#include <stdio.h>
#include <unistd.h>

#include "../harness/check.h"
#include "../harness/message.h"

int main(void)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer self;

	view_ep(&self, ep, ep);
	post_recv(&self, 100, 0x2a);
	post_recv_any(ep, 200, 0x2b);
	send_one(&self, 7, 0xfedcba9876543210);
	await_peek(&self, 0xfedcba9876543210, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	return pause();
}
