/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What driver/core/match.c needs of the kernel's header of this name. */
#ifndef WEFT_MODEL_LINUX_ATOMIC_H
#define WEFT_MODEL_LINUX_ATOMIC_H

#include <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELAXED)
/* Orders all that follows. */
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
/* Orders all that went before. */
#define smp_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define xchg(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, new) __sync_val_compare_and_swap(p, old, new)

#endif /* WEFT_MODEL_LINUX_ATOMIC_H */
