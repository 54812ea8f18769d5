// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sets, and the rounding of the 16-bit floats. */
#include <kselftest_harness.h>
#include <math.h>
#include <weft/coll.h>

#include "../harness/pattern.h"
#include "../harness/seed.h"

static bool is(const struct weft_set *set, const weft_peer_t *peers,
	       size_t size)
{
	return set->count * sizeof(*peers) == size &&
	       !memcmp(set->peers, peers, size);
}

#define IS(set, ...)                            \
	is(set, (weft_peer_t[]){ __VA_ARGS__ }, \
	   sizeof((weft_peer_t[]){ __VA_ARGS__ }))

TEST(sets_keep_their_order)
{
	struct weft_set odd = {}, low = {};

	ASSERT_EQ(0, weft_set_add_range(&odd, 1, 4, 2));
	ASSERT_EQ(0, weft_set_add_range(&low, 0, 4, 1));
	ASSERT_EQ(0, weft_set_union(&odd, &low));
	ASSERT_TRUE(IS(&odd, 1, 3, 5, 7, 0, 2));
	ASSERT_EQ(0, weft_set_union(&odd, &odd));
	ASSERT_EQ(0, weft_set_intersect(&odd, &low));
	ASSERT_TRUE(IS(&odd, 1, 3, 0, 2));
	weft_set_clear(&low);
	ASSERT_EQ(0, weft_set_add_range(&low, 3, 5, 0));
	ASSERT_EQ(0, weft_set_subtract(&odd, &low));
	ASSERT_TRUE(IS(&odd, 1, 0, 2));
	ASSERT_EQ(-EINVAL, weft_set_add_range(&odd, 1, 2, UINT32_MAX));
	weft_set_clear(&odd);
	weft_set_clear(&low);
}

/* By the definition of a format with so many bits of fraction. */
static double value_of(uint16_t half, int fraction)
{
	int exponents = 1 << (15 - fraction),
	    field = (half & 0x7fff) >> fraction;
	int bits = half & ((1 << fraction) - 1);
	double size = ldexp(bits + (field ? 1 << fraction : 0),
			    (field ?: 1) - exponents / 2 + 1 - fraction);

	if (field == exponents - 1)
		size = bits ? NAN : INFINITY;
	return half & 0x8000 ? -size : size;
}

static double rounded(double exact, int fraction)
{
	int least = 2 - (1 << (14 - fraction)), exponent;
	double result;

	if (!isfinite(exact) || !exact)
		return exact;
	exponent = (ilogb(exact) < least ? least : ilogb(exact)) - fraction;
	result = ldexp(nearbyint(ldexp(exact, -exponent)), exponent);
	return result && ilogb(result) > 1 - least ? result * INFINITY : result;
}

#define HALVES 65536

/* Whole, and then one at a time, which takes the loop that has no vectors. */
TEST(every_half_rounds_to_even)
{
	static uint16_t a[HALVES], b[HALVES], out[HALVES];
	uint64_t state = test_seed();

	for (int i = 0; i < HALVES; i++) {
		a[i] = i;
		b[i] = i % 2 ? random_next(&state) :
			       i + random_next(&state) % 4096;
	}
	for (int round = 0; round < 8; round++) {
		int type = round & 1 ? WEFT_BF16 : WEFT_FP16,
		    op = round / 2 % 2;
		int fraction = type == WEFT_FP16 ? 10 : 7,
		    step = round < 4 ? HALVES : 1;

		for (int i = 0; i < HALVES; i += step)
			ASSERT_EQ(0, weft_combine(out + i, a + i, b + i, step,
						  type, op));
		for (int i = 0; i < HALVES; i++) {
			double x = value_of(a[i], fraction),
			       y = value_of(b[i], fraction);
			double right = rounded(op == WEFT_SUM ? x + y : x * y,
					       fraction);
			double got = value_of(out[i], fraction);

			ASSERT_TRUE(got == right ||
				    (isnan(got) && isnan(right)));
		}
	}
	ASSERT_EQ(-EINVAL, weft_combine(out, a, b, 1, WEFT_FP32, WEFT_BAND));
}

TEST_HARNESS_MAIN
