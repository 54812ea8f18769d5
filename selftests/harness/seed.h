/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HARNESS_SEED_H
#define HARNESS_SEED_H

#include <stdint.h>

/* WEFT_TEST_SEED, or else a new seed.  It is shown, to repeat a run with. */
uint64_t test_seed(void);

#endif /* HARNESS_SEED_H */
