// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: stuck [NAME]
 *
 * A job that will never end: its receives and its messages do not match.  It
 * takes NAME as its command's.
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../harness/check.h"
#include "../harness/message.h"

int main(int argc, char **argv)
{
	struct weft_ep *ep;
	struct peer self;

	if (argc > 1)
		prctl(PR_SET_NAME, argv[1]);
	ep = open_ep(NULL);
	view_ep(&self, ep, ep);
	post_recv(&self, 100, 0x2a);
	post_recv_any(ep, 200, 0x2b);
	send_one(&self, 7, 0xfedcba9876543210);
	await_peek(&self, 0xfedcba9876543210, NULL);
	printf("%d\n", getpid());
	fflush(stdout);
	return pause();
}
