/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The words for processes and operations, in text and in JSON alike. */
#ifndef TOOL_STAT_TERMS_H
#define TOOL_STAT_TERMS_H

#include "analysis.h"

/* It lasts to the end of the statement. */
struct phrase {
	char text[400];
};

struct phrase phrase(const char *fmt, ...) __printf(1, 2);

const char *state_name(enum process_state state);
const char *miss_name(enum miss miss);
const char *op_name(const struct op *op);
struct phrase comm_name(const struct comm *comm);

/* Is its tag one that messages match by? */
bool op_has_tag(const struct op *op);
/* Does it name one peer, or ask for any? */
bool op_has_peer(const struct op *op);
/* For an operation in a communicator: the tag as its program gave it. */
int64_t op_user_tag(const struct comm *comm, const struct op *op);
bool op_takes_any_tag(const struct comm *comm, const struct op *op);

/* Why it could not be read, to follow its name. */
const char *process_error_text(const struct process_info *info);
struct identity process_identity(const struct process *process);
/* As much as is known of @op's peer. */
struct identity peer_identity(const struct index *index, const struct op *op);

#endif /* TOOL_STAT_TERMS_H */
