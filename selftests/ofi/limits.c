// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The provider's queues: how large they are, and what a full one answers. */
#include "selftests/harness/test.h"
#include "side.h"

#include "lib/ofi/ofi.h"
/* libweft has its own. */
#undef container_of
#include "selftests/harness/operations.h"

TEST(a_queue_is_as_large_as_asked)
{
	struct fi_info *hints = new_hints(), *info;

	hints->rx_attr->size = 1000000;
	OK(fi_getinfo(API, NULL, NULL, 0, hints, &info));
	EXPECT_EQ(1000000, info->rx_attr->size);
	EXPECT_EQ(131072, info->tx_attr->size);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}

/* Trying again would never help a program that posts before it reads. */
TEST(a_full_queue_is_an_error)
{
	struct weft_ep *weft;
	struct side a, b;
	uint32_t count;

	open_twins(&a, &b, NULL);
	weft = wfi_of(ep, a.ep)->weft;
	use_up_operations(weft, WEFT_ANY_PEER, 0, &count);
	EXPECT_EQ(-FI_ENOSPC,
		  fi_trecv(a.ep, NULL, 0, NULL, a.other, 0, 0, NULL));
	EXPECT_EQ(-FI_ENOSPC, fi_tsend(a.ep, NULL, 0, NULL, a.other, 0, NULL));
	restore_operations(weft, count);
	side_close(&a);
	side_close(&b);
}

OFI_MAIN
