/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Other processes for a test to talk to, on this node or another.
 *
 * A peer runs a function of the test program.  The test and the peer each hold
 * a struct peer that stands for the other, with a line between them that does
 * not go through weft.  A peer on another node shares no variable with the
 * test: it has only @arg and the line.
 */
#ifndef HARNESS_PEER_H
#define HARNESS_PEER_H

#include <stdbool.h>
#include <sys/types.h>
#include <weft.h>

/**
 * struct peer - the other process
 * @ep: this process's endpoint
 * @id: the other's number on @ep
 * @addr: the other's address
 * @node: where the peer runs; the test is on node 0
 * @arg: for the peer's function
 * @line: a stream socket to the other
 * @pid: the peer's, on its node, until it is reaped; 0 in the peer
 * @keeper: a socket to the peer's parent, if that is not the test
 */
struct peer {
	struct weft_ep *ep;
	weft_peer_t id;
	struct weft_addr addr;
	int node;
	uint64_t arg;
	int line;
	pid_t pid;
	int keeper;
};

typedef void peer_fn(struct peer *test);

/* First in main().  On the other nodes it serves, and does not return. */
void peers_init(int argc, char **argv);
int nr_nodes(void);
/* Reset another node, and wait for its boot.  peer_forget() its peers. */
void node_reset(int node);

/* Start a peer that has no endpoint.  After @fn it waits for peer_join(). */
void peer_spawn(struct peer *peer, int node, peer_fn *fn, uint64_t arg);
/* On both sides: exchange addresses and add the other's.  Does not connect. */
void peer_meet(struct peer *peer, struct weft_ep *ep);
/* Let two peers, each of which calls peer_meet(), meet each other instead. */
void peers_introduce(struct peer *a, struct peer *b);
/* Start a peer that opens a default endpoint and meets @ep before @fn. */
void peer_start(struct peer *peer, struct weft_ep *ep, int node, peer_fn *fn,
		uint64_t arg);

/* Each returns once the peer is in its new state. */
void peer_stop(struct peer *peer);
void peer_continue(struct peer *peer);
/* Fails if the peer had failed before. */
void peer_kill(struct peer *peer);
/* For a peer that is allowed to have failed. */
void peer_destroy(struct peer *peer);
/* For a peer that has ended with its node. */
void peer_forget(struct peer *peer);
/* The peer closes its endpoint and exits.  Fails if the peer has failed. */
void peer_join(struct peer *peer);

/* These make no call to weft. */
void peer_write(struct peer *peer, const void *buf, size_t len);
void peer_read(struct peer *peer, void *buf, size_t len);
void peer_tell(struct peer *peer, uint64_t value);
uint64_t peer_hear(struct peer *peer);
bool peer_has_told(struct peer *peer);
/* Wait until the other has said something, or has ended. */
void peer_await_word(struct peer *peer);
/* Return once both sides have called it. */
void peer_sync(struct peer *peer);

/*
 * The peer waits outside the library, as a program does that computes, from
 * when peer_await_parked() returns until peer_unpark().  A stopped process
 * would not do, since its worker stops too.
 */
void peer_park(struct peer *test);
void peer_await_parked(struct peer *peer);
void peer_unpark(struct peer *peer);

/* As peer_sync(), but make progress meanwhile.  It takes no completions. */
void peer_sync_polling(struct peer *peer);

/* A peer's function that does nothing. */
void stay_idle(struct peer *test);

#endif /* HARNESS_PEER_H */
