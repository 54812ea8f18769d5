// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The provider for "weft aggregate".  It uses only what a plug-in could. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/offload.h>
#include <weft/peer.h>

#include "aggregate.h"

/* The argument names a file with the aggregator's address, in hexadecimal. */
static int aggregator_open(struct weft_offload *offload)
{
	struct weft_addr *addr = malloc(sizeof(*addr));
	FILE *file = fopen(offload->argument, "re");
	size_t got = 0;

	while (addr && file && got < sizeof(addr->bytes) &&
	       fscanf(file, "%2hhx", &addr->bytes[got]) == 1)
		got++;
	if (file)
		fclose(file);
	if (got < sizeof(addr->bytes)) {
		free(addr);
		return -ENOENT;
	}
	offload->state = addr;
	offload->engine = weft_addr_id(addr);
	return 0;
}

static int aggregator_engage(struct weft_piece *piece)
{
	struct weft_offload *offload = piece->offload;
	struct weft_exchange request = {
		.addr = offload->state,
		.tag = AGGREGATE_ENGAGE,
		.data = AGGREGATE_ENGAGE,
		.out = offload->leaders,
		.out_len = offload->nr_nodes * sizeof(*offload->leaders),
		.in = &offload->ticket,
		.in_len = sizeof(offload->ticket),
	};

	if (!offload->node)
		return weft_offload_exchange(offload, piece, &request);
	weft_offload_done(piece, 0);
	return 0;
}

static int aggregator_start(struct weft_piece *piece)
{
	union aggregate_word word = { .kind = piece->kind,
				      .type = piece->type,
				      .op = piece->op,
				      .root = piece->root,
				      .count = piece->count };
	size_t len = piece->count * weft_type_size(piece->type);
	struct weft_offload *offload = piece->offload;
	struct weft_exchange exchange = {
		.addr = offload->state,
		.tag = offload->ticket << AGGREGATE_TICKET_SHIFT |
		       (piece->check & AGGREGATE_CHECK_MASK),
		.data = word.data,
		.out = piece->in,
		.out_len = piece->in ? len : 0,
		.in = piece->out,
		.in_len = piece->out ? len : 0,
	};

	return weft_offload_exchange(offload, piece, &exchange);
}

static void aggregator_close(struct weft_offload *offload)
{
	struct weft_exchange leave = {
		.addr = offload->state,
		.tag = offload->ticket << AGGREGATE_TICKET_SHIFT,
		.data = (union aggregate_word){ .kind = AGGREGATE_LEAVE }.data,
	};

	if (offload->leaders && offload->ticket)
		weft_offload_exchange(offload, NULL, &leave);
	free(offload->state);
}

const struct weft_offload_ops weft_aggregator = {
	.abi = WEFT_OFFLOAD_ABI,
	.name = "aggregator",
	.open = aggregator_open,
	.engage = aggregator_engage,
	.start = aggregator_start,
	.close = aggregator_close,
};
