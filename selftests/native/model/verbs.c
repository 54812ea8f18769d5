// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model opens no lane, so none of this is reached. */
#include <stdlib.h>

#include "lib/link/verbs.h"

int weft_verbs_listen(struct weft_verbs **verbs, struct weft_lane *map,
		      int epoll_fd, const struct weft_lane_open *rail,
		      struct weft_lane_request *request)
{
	abort();
}

int weft_verbs_connect(struct weft_verbs **verbs, struct weft_lane *map,
		       int epoll_fd, const struct weft_lane_open *rail,
		       const struct weft_lane_request *request)
{
	abort();
}

void weft_verbs_close(struct weft_verbs *verbs)
{
	abort();
}

int weft_verbs_events(struct weft_verbs *verbs)
{
	abort();
}

int weft_verbs_arm(struct weft_verbs *verbs)
{
	abort();
}

int weft_verbs_send(struct weft_verbs *verbs, const void *bytes, uint32_t len)
{
	abort();
}

int weft_verbs_send_ack(struct weft_verbs *verbs, uint32_t taken)
{
	abort();
}

int weft_verbs_peek(struct weft_verbs *verbs,
		    const struct weft_lane_slot **slot)
{
	abort();
}

int weft_verbs_release(struct weft_verbs *verbs)
{
	abort();
}
