/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A rank's one endpoint, which the PML opens and all three components use. */
#ifndef WEFT_OMPI_ENDPOINT_H
#define WEFT_OMPI_ENDPOINT_H

#include <weft.h>
#include <weft/describe.h>

#include "compat.h"

#pragma GCC visibility push(hidden)

/**
 * struct weft_ompi_op - the context of every operation on the endpoint
 * @done: runs inside progress, in any thread.  It may post, but not wait
 */
struct weft_ompi_op {
	void (*done)(struct weft_ompi_op *op,
		     const struct weft_completion *done);
};

/**
 * struct weft_ompi_comm - what weft keeps of a communicator
 * @note: shows it to "weft stat"
 * @context: its id, in the upper half of a tag
 * @peers: by remote rank: the peer's number plus one, or 0 until its first use
 */
struct weft_ompi_comm {
	struct weft_note note;
	uint64_t context;
	weft_peer_t peers[];
};

/* NULL unless the PML is weft's. */
extern struct weft_ep *weft_ompi_ep;
extern bool weft_ompi_has_accelerator;
/* Empty polls between yields. */
extern unsigned int weft_ompi_yield_after;

int weft_ompi_open(const mca_base_component_t *component, bool threaded);
void weft_ompi_close(void);
void weft_ompi_note_remove(struct weft_note *note);
int weft_ompi_add_peer(ompi_communicator_t *comm, int rank);
int weft_ompi_progress(void);
void weft_ompi_wait_step(unsigned int *polls);
void weft_ompi_wait(const bool *flag);
int weft_ompi_error(ompi_communicator_t *comm, int rank, int status);
bool weft_ompi_class_fits(opal_class_t *cls, size_t size);

#define WEFT_OMPI_CLASS_FITS(type) \
	weft_ompi_class_fits(OBJ_CLASS(type), sizeof(type))

static inline struct weft_ompi_comm *weft_ompi_comm(ompi_communicator_t *comm)
{
	return (struct weft_ompi_comm *)comm->c_pml_comm;
}

/* WEFT_ANY_PEER until the rank's first use. */
static inline weft_peer_t weft_ompi_known_peer(ompi_communicator_t *comm,
					       int rank)
{
	return __atomic_load_n(&weft_ompi_comm(comm)->peers[rank],
			       __ATOMIC_RELAXED) -
	       1;
}

/* Returns an OMPI_* code. */
static inline int weft_ompi_peer(ompi_communicator_t *comm, int rank,
				 weft_peer_t *peer)
{
	int err = OMPI_SUCCESS;

	if (unlikely(weft_ompi_known_peer(comm, rank) == WEFT_ANY_PEER))
		err = weft_ompi_add_peer(comm, rank);
	*peer = weft_ompi_known_peer(comm, rank);
	return err;
}

static inline bool weft_ompi_cpu_is_shared(void)
{
	return weft_ompi_yield_after < WEFT_YIELD_ALONE;
}

static inline bool weft_ompi_on_device(const void *buf)
{
	return unlikely(weft_ompi_has_accelerator) &&
	       weft_ompi_accelerator_has(buf);
}

#pragma GCC visibility pop

#endif /* WEFT_OMPI_ENDPOINT_H */
