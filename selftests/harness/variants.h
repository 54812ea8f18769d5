/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HARNESS_VARIANTS_H
#define HARNESS_VARIANTS_H

#include <kselftest_harness.h>

/* Run a fixture's tests twice: with the peer on this node, and on another. */
#define LOCAL_AND_REMOTE(name)                  \
	FIXTURE_VARIANT(name)                   \
	{                                       \
		int node;                       \
	};                                      \
	FIXTURE_VARIANT_ADD(name, local){ 0 };  \
	FIXTURE_VARIANT_ADD(name, remote){ 1 }; \
	struct name##_needs_a_semicolon

#endif /* HARNESS_VARIANTS_H */
