/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What driver/core/match.c needs of the kernel's header of this name. */
#ifndef WEFT_MODEL_LINUX_MINMAX_H
#define WEFT_MODEL_LINUX_MINMAX_H

#define min_t(type, a, b)                \
	({                               \
		type _a = (a), _b = (b); \
		_a < _b ? _a : _b;       \
	})

#endif /* WEFT_MODEL_LINUX_MINMAX_H */
