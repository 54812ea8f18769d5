// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An offload provider as a vendor would write it, outside weft.  Its "engine"
 * is a file that all leaders map, so they must be on one machine, and a thread
 * stands in for each one's interrupt.  Build it with cc -shared -fPIC, and use
 * it with WEFT_OFFLOAD=./libengine.so:FOLDER.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/offload.h>

/* More than weft has under way for one group. */
#define QUEUE 64

/*
 * A leader's place in the engine.  It reaches each of its stages twice a piece.
 */
struct port {
	atomic_ulong stage;
	uint64_t check;
	char bytes[WEFT_PIECE_MAX];
};

struct leader {
	struct weft_offload *offload;
	char path[PATH_MAX];
	struct port *ports;
	pthread_t thread;
	atomic_bool closing;
	sem_t queued;
	unsigned int head;
	struct weft_piece *queue[QUEUE];
};

static bool meet(struct leader *leader)
{
	struct weft_offload *offload = leader->offload;
	unsigned long stage = ++leader->ports[offload->node].stage;

	for (uint32_t node = 0; node < offload->nr_nodes; node++)
		while (leader->ports[node].stage < stage && !leader->closing)
			usleep(50);
	return !leader->closing;
}

static int run_piece(struct leader *leader, struct weft_piece *piece)
{
	struct port *ports = leader->ports,
		    *own = &ports[leader->offload->node];
	size_t len = piece->count * weft_type_size(piece->type);
	bool broadcast = piece->kind == WEFT_BROADCAST;
	int err = 0;

	own->check = piece->check;
	if (piece->in)
		memcpy(own->bytes, piece->in, len);
	if (!meet(leader))
		return -ECANCELED;
	if (piece->out)
		memcpy(piece->out, ports[broadcast ? piece->root : 0].bytes,
		       len);
	for (uint32_t node = 0; node < leader->offload->nr_nodes; node++) {
		if (ports[node].check != piece->check)
			err = -EDOM;
		if (node && piece->out && !broadcast)
			weft_combine(piece->out, piece->out, ports[node].bytes,
				     piece->count, piece->type, piece->op);
	}
	return meet(leader) ? err : -ECANCELED;
}

static void *run(void *arg)
{
	struct leader *leader = arg;

	for (unsigned int tail = 0;; tail++) {
		struct weft_piece *piece;

		TEMP_FAILURE_RETRY(sem_wait(&leader->queued));
		if (leader->closing)
			return NULL;
		piece = leader->queue[tail % QUEUE];
		weft_offload_done(piece, run_piece(leader, piece));
	}
}

static int engine_open(struct weft_offload *offload)
{
	offload->engine = 1;
	return access(offload->argument, W_OK) ? -errno : 0;
}

static int engine_engage(struct weft_piece *piece)
{
	struct weft_offload *offload = piece->offload;
	size_t size = offload->nr_nodes * sizeof(struct port);
	struct leader *leader = calloc(1, sizeof(*leader));
	int fd;

	if (!leader)
		return -ENOMEM;
	leader->offload = offload;
	sem_init(&leader->queued, 0, 0);
	snprintf(leader->path, sizeof(leader->path), "%s/engine-%016" PRIx64,
		 offload->argument, offload->group);
	fd = open(leader->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		  0600);
	leader->ports = ftruncate(fd, size) ?
				MAP_FAILED :
				mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_SHARED, fd, 0);
	close(fd);
	if (leader->ports == MAP_FAILED ||
	    pthread_create(&leader->thread, NULL, run, leader)) {
		munmap(leader->ports, size);
		free(leader);
		return -ENODEV;
	}
	offload->state = leader;
	weft_offload_done(piece, 0);
	return 0;
}

static int engine_start(struct weft_piece *piece)
{
	struct leader *leader = piece->offload->state;

	leader->queue[leader->head++ % QUEUE] = piece;
	return sem_post(&leader->queued) ? -errno : 0;
}

static void engine_close(struct weft_offload *offload)
{
	struct leader *leader = offload->state;

	if (!leader)
		return;
	leader->closing = true;
	sem_post(&leader->queued);
	pthread_join(leader->thread, NULL);
	munmap(leader->ports, offload->nr_nodes * sizeof(struct port));
	unlink(leader->path);
	free(leader);
}

const struct weft_offload_ops weft_offload_provider = {
	.abi = WEFT_OFFLOAD_ABI,
	.name = "example",
	.open = engine_open,
	.engage = engine_engage,
	.start = engine_start,
	.close = engine_close,
};
