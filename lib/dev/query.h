/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The search for one service's address. */
#ifndef WEFT_DEV_QUERY_H
#define WEFT_DEV_QUERY_H

#include <netdb.h>
#include <weft/service.h>

#include "uapi/weft_service.h"

/**
 * struct weft_query - a copy of what to find, and the result
 * @lookup: for the module, and with the address afterwards
 * @deadline: as now_ns()
 * @waits: it has WEFT_SERVICE_WAIT
 * @abandoned: any thread sets this to end the search after the current attempt
 * @fd: on /dev/weft; it need not be set up
 * @status: 0 or a negative errno
 * @reason: why @host has no address, with ENXIO
 * @host: or empty for this node
 */
struct weft_query {
	struct weft_lookup lookup;
	uint64_t deadline;
	bool waits;
	bool abandoned;
	int fd;
	int status;
	const char *reason;
	char host[NI_MAXHOST];
};

void weft_query_run(struct weft_query *query);
int weft_query_wait(struct weft_query *query);

#endif /* WEFT_DEV_QUERY_H */
