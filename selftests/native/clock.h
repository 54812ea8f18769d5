/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A program that links clock.c has a clock that moves only when told to, and
 * by a microsecond at each reading.  So a seed gives the same run every time.
 */
#ifndef WEFT_NATIVE_CLOCK_H
#define WEFT_NATIVE_CLOCK_H

void clock_advance(unsigned int us);

#endif /* WEFT_NATIVE_CLOCK_H */
