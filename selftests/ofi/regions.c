// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What each access flag of fi_mr(3) lets a peer do to a region. */
#include <sys/mman.h>

#include "selftests/harness/test.h"
#include "side.h"

#define BOTH_RIGHTS (FI_REMOTE_READ | FI_REMOTE_WRITE)
#define FIRST_VALUE 5

enum call {
	READ,
	WRITE,
	ATOMIC_READ,
	SUM,
	FETCH_SUM,
	COMPARE_SWAP,
	NR_CALLS
};

static const struct {
	uint64_t needs;
	uint64_t leaves;
} calls[NR_CALLS] = {
	[READ] = { FI_REMOTE_READ, FIRST_VALUE },
	[WRITE] = { FI_REMOTE_WRITE, 2 },
	[ATOMIC_READ] = { FI_REMOTE_READ, FIRST_VALUE },
	[SUM] = { FI_REMOTE_WRITE, FIRST_VALUE + 2 },
	[FETCH_SUM] = { BOTH_RIGHTS, FIRST_VALUE + 2 },
	[COMPARE_SWAP] = { BOTH_RIGHTS, 2 },
};

static struct side side;

ON_BOTH_LINKS(rights);

static ssize_t post_call(enum call call, uint64_t key, uint64_t *result)
{
	static const uint64_t operand = 2, compare = FIRST_VALUE;

	switch (call) {
	case READ:
		return fi_read(side.ep, result, 8, NULL, side.other, 0, key,
			       result);
	case WRITE:
		return fi_write(side.ep, &operand, 8, NULL, side.other, 0, key,
				result);
	case SUM:
		return fi_atomic(side.ep, &operand, 1, NULL, side.other, 0, key,
				 FI_UINT64, FI_SUM, result);
	case COMPARE_SWAP:
		return fi_compare_atomic(side.ep, &operand, 1, NULL, &compare,
					 NULL, result, NULL, side.other, 0, key,
					 FI_UINT64, FI_CSWAP, result);
	default:
		return fi_fetch_atomic(side.ep, &operand, 1, NULL, result, NULL,
				       side.other, 0, key, FI_UINT64,
				       call == FETCH_SUM ? FI_SUM :
							   FI_ATOMIC_READ,
				       result);
	}
}

/* For each set of rights that the test names: a key, then the word's value. */
static void expose_a_word(struct peer *test)
{
	uint64_t *word = map_pages(PAGE), rights;

	side_meet(&side, NULL, test);
	while ((rights = peer_hear(test))) {
		struct fid_mr *mr;

		CHECK_SYS(mprotect(word, PAGE, PROT_READ | PROT_WRITE));
		*word = FIRST_VALUE;
		if (rights == FI_REMOTE_READ)
			CHECK_SYS(mprotect(word, PAGE, PROT_READ));
		OK(fi_mr_reg(side.domain, word, 8, rights, 0, 0, 0, &mr, NULL));
		peer_tell(test, fi_mr_key(mr));
		peer_sync(test);
		OK(fi_close(&mr->fid));
		peer_tell(test, *word);
	}
	side_close(&side);
}

static void check_call(struct peer *peer, enum call call, uint64_t rights)
{
	bool allowed = !(calls[call].needs & ~rights);
	bool fetches = allowed && calls[call].needs & FI_REMOTE_READ;
	uint64_t result = 0;

	peer_tell(peer, rights);
	OK(post_call(call, peer_hear(peer), &result));
	if (allowed)
		expect(&side, &result);
	else
		CHECK_EQ(next_error(&side).err, FI_EACCES);
	CHECK_EQ(result, fetches ? FIRST_VALUE : 0);
	peer_sync(peer);
	CHECK_EQ(peer_hear(peer), allowed ? calls[call].leaves : FIRST_VALUE);
}

TEST_F(rights, each_call_needs_what_it_uses_and_no_more)
{
	struct peer *peer = SPAWN(expose_a_word, 0);

	side_meet(&side, NULL, peer);
	for (enum call call = 0; call < NR_CALLS; call++) {
		check_call(peer, call, FI_REMOTE_READ);
		check_call(peer, call, FI_REMOTE_WRITE);
		check_call(peer, call, BOTH_RIGHTS);
	}
	peer_tell(peer, 0);
	side_close(&side);
}

OFI_MAIN
