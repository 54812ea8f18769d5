/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fixture of tests that need two rails. */
#ifndef RDMA_TWO_RAILS_H
#define RDMA_TWO_RAILS_H

#include "../harness/test.h"
#include "fabric.h"

FIXTURE(rails)
{
	struct peer peer;
};

FIXTURE_SETUP(rails)
{
	NEED_NODE(1);
	if (nr_rails() != 2)
		SKIP(return, "the cluster does not have two rails");
}

FIXTURE_TEARDOWN(rails)
{
	allow_lanes(true);
	restore_rails();
	restore_peer_rails();
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

#endif /* RDMA_TWO_RAILS_H */
