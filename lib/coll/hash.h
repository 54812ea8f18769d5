/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hash behind a group's id, and behind what its members compare. */
#ifndef WEFT_COLL_HASH_H
#define WEFT_COLL_HASH_H

#include <stdint.h>

#define WEFT_HASH_FACTOR 0x9e3779b97f4a7c15ULL

static inline uint64_t weft_hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * WEFT_HASH_FACTOR + 1;
	hash = (hash ^ hash >> 29) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

#endif /* WEFT_COLL_HASH_H */
