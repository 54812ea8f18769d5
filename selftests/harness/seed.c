// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>

#include "seed.h"

uint64_t test_seed(void)
{
	const char *given = getenv("WEFT_TEST_SEED");
	uint64_t seed = given ? strtoull(given, NULL, 0) : arc4random();

	fprintf(stderr, "# WEFT_TEST_SEED=%lu\n", seed);
	return seed;
}
