/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a program has said of itself.  Only "weft stat" reads it. */
#ifndef WEFT_CORE_DESCRIPTION_H
#define WEFT_CORE_DESCRIPTION_H

#include <stdlib.h>
#include <weft/describe.h>

#include "util.h"

/**
 * struct weft_peer_description - from weft_describe_peer()
 * @id: of the peer's endpoint, since its number may go to another peer
 * @rank: in its job
 * @pid: or 0
 * @host: or NULL
 */
struct weft_peer_description {
	uint64_t id;
	uint32_t rank;
	uint32_t pid;
	char *host;
};

/**
 * struct weft_description - a receive context's
 * @notes: by the link of each struct weft_note
 * @job: its name
 * @rank: this process's
 * @size: of the job, or 0 before weft_describe_rank()
 * @nr_peers: entries of @peers
 * @peers: by number
 */
struct weft_description {
	struct list notes;
	char job[WEFT_DESCRIBE_NAME_MAX];
	uint32_t rank;
	uint32_t size;
	uint32_t nr_peers;
	struct weft_peer_description *peers;
};

static inline void weft_description_free(struct weft_description *description)
{
	if (!description)
		return;
	for (uint32_t i = 0; i < description->nr_peers; i++)
		free(description->peers[i].host);
	free(description->peers);
	free(description);
}

#endif /* WEFT_CORE_DESCRIPTION_H */
