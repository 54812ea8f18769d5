// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Combining two arrays.  The loops are written once, and compiled for each
 * instruction set.  The 16-bit floats are widened, combined and rounded to
 * even.
 */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "../core/util.h"
#include "reduce.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

struct combine_operands {
	void *out;
	const void *a;
	const void *b;
	size_t count;
};

#define SAME(x) (x)

/* Buffers need no alignment, and the result may replace either operand. */
#define LOOP(type, widen, narrow, expression)                               \
	do {                                                                \
		typedef type __attribute__((aligned(1))) element;           \
		const element *left = args.a, *right = args.b;              \
		element *result = args.out;                                 \
		_Pragma("omp simd") for (size_t i = 0; i < args.count; i++) \
		{                                                           \
			typeof(widen(*left)) x = widen(left[i]);            \
			typeof(widen(*left)) y = widen(right[i]);           \
                                                                            \
			result[i] = narrow(expression);                     \
		}                                                           \
	} while (0)

#define MAP(type, expression) LOOP(type, SAME, SAME, ((void)y, expression))

#define ORDER(type, widen, narrow)                                \
	do {                                                      \
		if (op == WEFT_MIN)                               \
			LOOP(type, widen, narrow, y < x ? y : x); \
		else                                              \
			LOOP(type, widen, narrow, y > x ? y : x); \
	} while (0)

#define FLOATS(type, widen, narrow)                           \
	do {                                                  \
		if (op == WEFT_SUM)                           \
			LOOP(type, widen, narrow, x + y);     \
		else if (op == WEFT_PROD)                     \
			LOOP(type, widen, narrow, (x) * (y)); \
		else                                          \
			ORDER(type, widen, narrow);           \
	} while (0)

/* Only the minimum and the maximum depend on the sign. */
#define INTEGERS(plain, with_sign, is_signed)                    \
	do {                                                     \
		if (op == WEFT_SUM)                              \
			LOOP(plain, SAME, SAME, x + y);          \
		else if (op == WEFT_PROD)                        \
			LOOP(plain, SAME, SAME, 1U * (x) * (y)); \
		else if (op <= WEFT_MAX && (is_signed))          \
			ORDER(with_sign, SAME, SAME);            \
		else if (op <= WEFT_MAX)                         \
			ORDER(plain, SAME, SAME);                \
		else if (op == WEFT_BAND)                        \
			LOOP(plain, SAME, SAME, (x) & (y));      \
		else if (op == WEFT_BOR)                         \
			LOOP(plain, SAME, SAME, x | y);          \
		else if (op == WEFT_BXOR)                        \
			LOOP(plain, SAME, SAME, x ^ y);          \
		else if (op == WEFT_LAND)                        \
			LOOP(plain, SAME, SAME, !!x & !!y);      \
		else if (op == WEFT_LOR)                         \
			LOOP(plain, SAME, SAME, !!(x | y));      \
		else                                             \
			LOOP(plain, SAME, SAME, !x ^ !y);        \
	} while (0)

union fp32_bits {
	float value;
	uint32_t bits;
};

#define FLOAT_OF(b) ((union fp32_bits){ .bits = (b) }.value)
#define BITS_OF(v) ((union fp32_bits){ .value = (v) }.bits)
#define FP32_INFINITY 0x7f800000U

static __always_inline float from_bf16(uint16_t half)
{
	return FLOAT_OF((uint32_t)half << 16);
}

/* A NaN here came from 16 bits or from the CPU, so its low half is 0. */
static __always_inline uint16_t to_bf16(float value)
{
	uint32_t bits = BITS_OF(value);

	return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static __always_inline float from_fp16(uint16_t half)
{
	uint32_t size = half & 0x7fff, bits = (size << 13) + (112U << 23);

	if (size >= 0x7c00)
		bits |= FP32_INFINITY;
	else if (size < 0x400)
		bits = BITS_OF((float)(int)size * 0x1p-24F);
	return FLOAT_OF(bits | (uint32_t)(half & 0x8000) << 16);
}

static __always_inline uint16_t to_fp16(float value)
{
	uint32_t size = BITS_OF(value) & INT32_MAX, half;

	if (size > FP32_INFINITY)
		half = 0x7e00 | (size >> 13 & 0x3ff);
	else if (size >= BITS_OF(65520.0F))
		half = 0x7c00;
	else if (size < BITS_OF(0x1p-14F))
		/* Beside one half, a float's last bit is worth 2^-24. */
		half = BITS_OF(FLOAT_OF(size) + 0.5F) - BITS_OF(0.5F);
	else
		half = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
	return half | (BITS_OF(value) >> 16 & 0x8000);
}

static __always_inline void combine_elements(struct combine_operands args,
					     enum weft_type type,
					     enum weft_reduce_op op)
{
	if (type <= WEFT_UINT8)
		INTEGERS(uint8_t, int8_t, type == WEFT_INT8);
	else if (type <= WEFT_UINT16)
		INTEGERS(uint16_t, int16_t, type == WEFT_INT16);
	else if (type <= WEFT_UINT32)
		INTEGERS(uint32_t, int32_t, type == WEFT_INT32);
	else if (type <= WEFT_UINT64)
		INTEGERS(uint64_t, int64_t, type == WEFT_INT64);
	else if (type == WEFT_FP16)
		FLOATS(uint16_t, from_fp16, to_fp16);
	else if (type == WEFT_BF16)
		FLOATS(uint16_t, from_bf16, to_bf16);
	else if (type == WEFT_FP32)
		FLOATS(float, SAME, SAME);
	else
		FLOATS(double, SAME, SAME);
}

#ifdef __x86_64__
/* Every CPU with AVX2 also has the conversions of F16C. */
#define AVX2 __attribute__((target("avx2,f16c")))
/* In bytes.  The conversions keep the CPU too busy to prefetch by itself. */
#define READ_AHEAD 1024

typedef uint32_t u32x8 __attribute__((vector_size(32)));

static __always_inline AVX2 __m256 vector_apply(__m256 x, __m256 y,
						enum weft_reduce_op op)
{
	if (op == WEFT_SUM)
		return x + y;
	if (op == WEFT_PROD)
		return x * y;
	return op == WEFT_MIN ? _mm256_min_ps(y, x) : _mm256_max_ps(y, x);
}

static __always_inline AVX2 void fp16_vector(__m128i *out, const __m128i *a,
					     const __m128i *b,
					     enum weft_reduce_op op)
{
	__m256 x = _mm256_cvtph_ps(_mm_loadu_si128(a));
	__m256 y = _mm256_cvtph_ps(_mm_loadu_si128(b));

	_mm_storeu_si128(out, _mm256_cvtps_ph(vector_apply(x, y, op),
					      _MM_FROUND_TO_NEAREST_INT));
}

/* Combines the upper halves, and rounds as to_bf16() does, but in place. */
static __always_inline AVX2 u32x8 bf16_upper(u32x8 x, u32x8 y,
					     enum weft_reduce_op op)
{
	u32x8 bits = (u32x8)vector_apply((__m256)x, (__m256)y, op);

	return bits + 0x7fff + (bits >> 16 & 1);
}

static __always_inline AVX2 void bf16_vector(void *out, const void *a,
					     const void *b,
					     enum weft_reduce_op op)
{
	u32x8 x = (u32x8)_mm256_loadu_si256(a),
	      y = (u32x8)_mm256_loadu_si256(b);
	u32x8 even = bf16_upper(x << 16, y << 16, op);
	u32x8 odd = bf16_upper(x & 0xffff0000, y & 0xffff0000, op);

	_mm256_storeu_si256(out, (__m256i)(even >> 16 | (odd & 0xffff0000)));
}

/* Does whole vectors of 16-bit floats, and leaves the rest in @args. */
static __always_inline AVX2 void half_vectors(struct combine_operands *args,
					      enum weft_type type,
					      enum weft_reduce_op op)
{
	const size_t per_vector = sizeof(u32x8) / sizeof(uint16_t);

	for (; args->count >= per_vector; args->count -= per_vector) {
		__builtin_prefetch(args->a + READ_AHEAD);
		__builtin_prefetch(args->b + READ_AHEAD);
		if (type == WEFT_BF16) {
			bf16_vector(args->out, args->a, args->b, op);
		} else {
			fp16_vector(args->out, args->a, args->b, op);
			fp16_vector(args->out + 16, args->a + 16, args->b + 16,
				    op);
		}
		args->out += sizeof(u32x8);
		args->a += sizeof(u32x8);
		args->b += sizeof(u32x8);
	}
}

static AVX2 void combine_avx2(struct combine_operands args, enum weft_type type,
			      enum weft_reduce_op op)
{
	if (type == WEFT_FP16 || type == WEFT_BF16)
		half_vectors(&args, type, op);
	combine_elements(args, type, op);
}
#endif

void weft_divide(void *out, const void *in, size_t count, enum weft_type type,
		 double divisor)
{
	struct combine_operands args = { out, in, in, count };
	const float narrow = divisor;

	if (type == WEFT_FP16)
		MAP(uint16_t, to_fp16(from_fp16(x) / narrow));
	else if (type == WEFT_BF16)
		MAP(uint16_t, to_bf16(from_bf16(x) / narrow));
	else if (type == WEFT_FP32)
		MAP(float, x / narrow);
	else
		MAP(double, x / divisor);
}

size_t weft_type_size(enum weft_type type)
{
	static const uint8_t sizes[] = { 1, 1, 2, 2, 4, 4, 8,
					 8, 2, 2, 4, 8, 8, 16 };

	return type < sizeof(sizes) ? sizes[type] : 0;
}

static noinline int combine_arrays(void *out, const void *a, const void *b,
				   size_t count, enum weft_type type,
				   enum weft_reduce_op op)
{
	struct combine_operands args = { out, a, b, count };

	if (op == WEFT_SUM && weft_type_is_complex(type)) {
		type = weft_type_real(type);
		args.count *= 2;
	}
	if (!weft_type_combines_by(type, op))
		return -EINVAL;
	if (!count)
		return 0;
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2")) {
		combine_avx2(args, type, op);
		return 0;
	}
#endif
	combine_elements(args, type, op);
	return 0;
}

/*
 * The sum of one double, as of a dot product, is the commonest reduction.  Were
 * this inlined, members could differ in which of two NaNs they keep.
 */
noinline int weft_combine(void *out, const void *a, const void *b, size_t count,
			  enum weft_type type, enum weft_reduce_op op)
{
	typedef double __attribute__((aligned(1))) unaligned;

	if (count != 1 || type != WEFT_FP64 || op != WEFT_SUM)
		return combine_arrays(out, a, b, count, type, op);
	*(unaligned *)out = *(const unaligned *)a + *(const unaligned *)b;
	return 0;
}
