/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Checks for code that cannot use the harness's: peers, threads and shared
 * functions.  A failure shows the calls that led to it and ends the process,
 * which fails the test.
 */
#ifndef HARNESS_CHECK_H
#define HARNESS_CHECK_H

#include <stdbool.h>
#include <stdint.h>

void fail(const char *format, ...)
	__attribute__((noreturn, format(printf, 1, 2)));

#define CHECK(cond) ((cond) ? (void)0 : fail("expected %s", #cond))

#define CHECK_OP(a, op, b)                                                   \
	do {                                                                 \
		long long a_ = (long long)(a), b_ = (long long)(b);          \
                                                                             \
		if (!(a_ op b_))                                             \
			fail("expected %s (%lld) %s %s (%lld)", #a, a_, #op, \
			     #b, b_);                                        \
	} while (0)

#define CHECK_EQ(a, b) CHECK_OP(a, ==, b)
#define CHECK_LE(a, b) CHECK_OP(a, <=, b)

/* For a call that sets errno. */
#define CHECK_SYS(call) ((call) != -1 ? (void)0 : fail("%s: %m", #call))

uint64_t now_ms(void);
void sleep_ms(unsigned int ms);

/* A wait this long is a hang.  WEFT_TEST_HANG sets it, in seconds. */
int hang_ms(void);

/* Fails if the wait for @what, which began at @since, has become a hang. */
void check_hang(uint64_t since, const char *what);

/* Wait for something that gives no notice. */
#define AWAIT(cond)                                            \
	for (uint64_t since_ = now_ms(); !(cond); sleep_ms(1)) \
	check_hang(since_, #cond)

#endif /* HARNESS_CHECK_H */
