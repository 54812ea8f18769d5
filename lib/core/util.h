/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists, ordered accesses and the clock, with the kernel's names. */
#ifndef WEFT_UTIL_H
#define WEFT_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __aligned(x) __attribute__((__aligned__(x)))
#define noinline __attribute__((__noinline__))

#define container_of(ptr, type, member) \
	((type *)((char *)(ptr) - (offsetof(type, member))))

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELAXED)
#define load_acquire(x) __atomic_load_n(&(x), __ATOMIC_ACQUIRE)
#define store_release(x, v) __atomic_store_n(&(x), v, __ATOMIC_RELEASE)
#define exchange(x, v) __atomic_exchange_n(&(x), v, __ATOMIC_SEQ_CST)
#define compiler_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define ASSERT_SAME(a, b) _Static_assert((long)(a) == (b), #a " is " #b)

#define NSEC_PER_MSEC 1000000ULL

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * 1000 * NSEC_PER_MSEC + ts.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* Some milliseconds behind now_ns(), but cheap enough for every poll. */
static inline uint64_t coarse_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE);
}

/* Rounded up; 0 once the time has come. */
static inline int ms_until(uint64_t when, uint64_t now)
{
	return when > now ? (int)((when - now - 1) / NSEC_PER_MSEC + 1) : 0;
}

static inline int min_int(int a, int b)
{
	return a < b ? a : b;
}

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t round_up(size_t value, size_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* A circular list; the head is a node that belongs to no item. */
struct list {
	struct list *next;
	struct list *prev;
};

static inline void list_init(struct list *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list *head)
{
	return head->next == head;
}

static inline void list_append(struct list *head, struct list *node)
{
	node->prev = head->prev;
	node->next = head;
	head->prev->next = node;
	head->prev = node;
}

static inline void list_del(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

/* For a node whose membership is tested with list_empty(). */
static inline void list_del_init(struct list *node)
{
	list_del(node);
	list_init(node);
}

/* Take the first node of a list that has one. */
static inline struct list *list_pop(struct list *head)
{
	struct list *node = head->next;

	head->next = node->next;
	head->next->prev = head;
	list_init(node);
	return node;
}

/* The body may remove @pos, and no other node. */
#define list_for_each(pos, head)                                       \
	for (struct list *pos = (head)->next, *pos##_next = pos->next; \
	     pos != (head); pos = pos##_next, pos##_next = pos->next)

#endif /* WEFT_UTIL_H */
