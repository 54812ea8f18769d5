/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Arithmetic on arrays, besides the public weft_combine(). */
#ifndef WEFT_COLL_REDUCE_H
#define WEFT_COLL_REDUCE_H

#include <stdbool.h>
#include <weft/coll.h>

static inline bool weft_type_is_complex(uint32_t type)
{
	return type == WEFT_COMPLEX_FP32 || type == WEFT_COMPLEX_FP64;
}

/* The type of a complex number's two parts.  Any other type is its own. */
static inline uint32_t weft_type_real(uint32_t type)
{
	if (!weft_type_is_complex(type))
		return type;
	return type == WEFT_COMPLEX_FP32 ? WEFT_FP32 : WEFT_FP64;
}

/* Whether weft_combine() has the operation for a type that is not complex. */
static inline bool weft_type_combines_by(uint32_t type, uint32_t op)
{
	return type <= WEFT_FP64 &&
	       op <= (type < WEFT_FP16 ? WEFT_LXOR : WEFT_MAX);
}

/* For the real floating-point types.  @out may be @in. */
void weft_divide(void *out, const void *in, size_t count, enum weft_type type,
		 double divisor);

#endif /* WEFT_COLL_REDUCE_H */
