/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stream's other traffic: a put, a get, a list and an atomic in turn, and
 * allreduces, all checked.  Its completions have a label.  Calls return weft's
 * errors.
 */
#ifndef HARNESS_MIXED_H
#define HARNESS_MIXED_H

#include "peer.h"

struct mixed;

int mixed_start(struct peer *peer, struct mixed **mixed);
int mixed_step(struct mixed *mixed, const struct weft_completion *done);
/* Have one more of each kind follow.  The other side must do so too. */
int mixed_allow_round(struct mixed *mixed);
bool mixed_has_ended(const struct mixed *mixed);
/* Replace an unused page of the region, which ends any lease of it. */
void mixed_revoke(struct mixed *mixed);

#endif /* HARNESS_MIXED_H */
