/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The text that weft_error_detail() gives. */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

/* Returns @err. */
int weft_explain(int err, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* WEFT_ERROR_H */
