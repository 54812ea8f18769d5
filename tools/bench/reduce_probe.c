// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * reduce_probe - GB/s of the reduction kernels on arrays that no cache holds.
 * Each line has a type, its sum's figure, and that of a loop with the same
 * loads and stores and next to no arithmetic.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/coll.h>

#include "tools/weft/util.h"

#define BYTES (256UL << 20)

typedef uint64_t words __attribute__((vector_size(16)));

static __attribute__((noinline)) void merge(words *a, const words *b)
{
	for (size_t i = 0; i < BYTES / sizeof(*a); i++)
		a[i] |= b[i];
}

int main(void)
{
	static const char *const names[] = { [WEFT_INT32] = "int32",
					     [WEFT_FP16] = "fp16",
					     [WEFT_BF16] = "bf16",
					     [WEFT_FP32] = "fp32",
					     [WEFT_FP64] = "fp64" };
	words *a = must_have(malloc(BYTES)), *b = must_have(malloc(BYTES));

	for (size_t type = 0; type < ARRAY_SIZE(names); type++) {
		double start, middle;

		if (!names[type])
			continue;
		/* An ordinary number in every type */
		memset(a, 0x3c, BYTES);
		memset(b, 0x3c, BYTES);
		start = now();
		merge(a, b);
		middle = now();
		weft_combine(a, a, b, BYTES / weft_type_size(type), type,
			     WEFT_SUM);
		printf("%s %g %g\n", names[type],
		       3e-9 * BYTES / (now() - middle),
		       3e-9 * BYTES / (middle - start));
	}
	free(a);
	free(b);
	return 0;
}
