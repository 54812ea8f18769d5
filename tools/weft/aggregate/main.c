// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft aggregate: in-network aggregation in software. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../command.h"
#include "aggregate.h"

#define BATCH 64

static struct server server = { .max_groups = 64 };
static struct weft_leader leaders[AGGREGATE_NODES_MAX];

static void engage(struct handler *handler, const struct weft_completion *done);

static struct handler door = { engage };

static void open_door(void)
{
	check(weft_recv(server.ep, WEFT_ANY_PEER, leaders, sizeof(leaders),
			AGGREGATE_ENGAGE, &door),
	      "cannot receive");
}

static void engage(struct handler *handler, const struct weft_completion *done)
{
	weft_peer_t peer;
	uint64_t ticket;
	int ret;

	if (done->len < sizeof(*leaders) ||
	    guest_get(&server, &leaders->addr, &peer)) {
		open_door();
		return;
	}
	if (done->status || done->data != AGGREGATE_ENGAGE ||
	    done->len % sizeof(*leaders))
		ret = done->status ?: -EPROTO;
	else
		ret = stream_open(&server, leaders,
				  done->len / sizeof(*leaders));
	ticket = ret;
	answer(&server, peer, leaders->reply_tag, ret < 0 ? ret : 0,
	       (struct iovec){ &ticket, ret < 0 ? 0 : sizeof(ticket) }, NULL);
	guest_put(&server, peer);
	open_door();
}

/*
 * Whole or not at all, and for its owner only: an address is the right to send.
 */
static void publish(const char *path)
{
	const struct weft_addr *addr = weft_address(server.ep);
	char *draft = format("%s.XXXXXX", path);
	int fd = mkstemp(draft);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		die("cannot write %s: %s", path, strerror(errno));
	for (size_t i = 0; i < sizeof(addr->bytes); i++)
		fprintf(file, "%02x", addr->bytes[i]);
	fputc('\n', file);
	if (fclose(file) || rename(draft, path)) {
		int err = errno;

		unlink(draft);
		die("cannot write %s: %s", path, strerror(err));
	}
	free(draft);
}

static int run_aggregate(int argc, char **argv)
{
	static const struct option options[] = {
		{ "groups", required_argument, NULL, 'g' },
		{},
	};
	struct weft_completion done[BATCH];
	const char *path;

	while (next_option(argc, argv, options) == 'g')
		server.max_groups = parse_count("--groups", optarg, 1,
						WEFT_GROUPS_MAX);
	if (optind == argc)
		usage_error("name a file for the aggregator's address");
	path = argv[optind++];
	no_more_arguments(argc, argv);

	check(weft_open(&server.ep, NULL), "cannot open an endpoint");
	open_door();
	publish(path);
	for (;;) {
		int count = check(weft_wait(server.ep, done, BATCH, -1),
				  "cannot wait");

		for (int i = 0; i < count; i++) {
			struct handler *handler = done[i].context;

			if (handler)
				handler->done(handler, &done[i]);
		}
	}
}

const struct command aggregate_command = {
	.name = "aggregate",
	.summary = "reduce for groups on other nodes, as a switch would",
	.help = "usage: weft aggregate [--groups N] FILE\n"
		"Serve barriers, broadcasts and reductions until killed, and write the address\n"
		"to FILE. Jobs of the same user take it up with WEFT_OFFLOAD=aggregator:FILE.\n"
		"\n"
		"  --groups N  groups to serve at once, with 1.5 MiB each (64)\n",
	.run = run_aggregate,
};
