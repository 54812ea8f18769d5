/* SPDX-License-Identifier: GPL-2.0 */
/* Probes: connections that try one packet on a path, and join no session. */
#ifndef WEFT_PROBE_H
#define WEFT_PROBE_H

#include <linux/completion.h>

#include "session.h"

/**
 * struct weft_probe - a question about a path, and its answer
 * @ref: its owner's, and its connection's
 * @len: of the packet to send, if that is longer than a HELLO
 * @echo: ask for a full-size answer
 * @session: that it is for, or NULL; held
 * @on_end: called once it has ended, with no lock
 * @ended: after this the fields below are constant
 * @status: 0 if the packet was answered; -EMSGSIZE if the short packets that
 *	make a connection passed and it was not; or why the node was not reached
 * @answer_len: of the answer's packet, or 0
 * @node: that has answered
 * @nr_ips: in @ips
 * @ips: where the node says that it listens
 */
struct weft_probe {
	refcount_t ref;
	u32 len;
	bool echo;
	struct weft_session *session;
	void (*on_end)(struct weft_probe *probe);
	struct completion ended;
	int status;
	u32 answer_len;
	u64 node;
	unsigned int nr_ips;
	struct in6_addr ips[WEFT_MAX_RAILS];
};

int weft_probe_for_user(struct weft_path_probe *arg);
void weft_probe_prepare(void (*fn)(void *arg), void *arg);
bool weft_probe_dial(struct weft_probe *probe, struct weft_rail *rail,
		     const struct weft_target *target);
struct weft_probe *weft_probe_start(struct weft_session *s,
				    struct weft_rail *rail,
				    const struct weft_target *target, u32 len,
				    bool echo);
void weft_probe_put(struct weft_probe *probe);
void weft_probe_send(struct weft_conn *conn, struct weft_frame *hello);
void weft_probe_answer(struct weft_conn *conn, const struct weft_frame *hello);
int weft_probe_answered(struct weft_conn *conn, const u8 *frames, u32 len);
void weft_probe_end(struct weft_conn *conn);

#endif /* WEFT_PROBE_H */
