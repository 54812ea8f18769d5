// SPDX-License-Identifier: GPL-2.0
/* The cluster key. */
#include "../../compat.h"
#include "../verbs/device.h"

static DEFINE_SPINLOCK(key_lock);
static u8 cluster_key[WEFT_KEY_SIZE];
static bool loaded;

/* Connections that exist carry on.  NULL wipes the key. */
void weft_key_set(const u8 *key)
{
	spin_lock(&key_lock);
	if (key)
		memcpy(cluster_key, key, sizeof(cluster_key));
	else
		memzero_explicit(cluster_key, sizeof(cluster_key));
	WRITE_ONCE(loaded, !!key);
	spin_unlock(&key_lock);
}

bool weft_has_key(void)
{
	return READ_ONCE(loaded);
}

void weft_key_prove(u8 *proof, const void *text, size_t len)
{
	spin_lock(&key_lock);
	blake2s(cluster_key, WEFT_KEY_SIZE, text, len, proof, WEFT_PROOF_SIZE);
	spin_unlock(&key_lock);
}
