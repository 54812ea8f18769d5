/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Messages and errors, in NCCL's terms. */
#ifndef WEFT_NCCL_LOG_H
#define WEFT_NCCL_LOG_H

#include "net.h"

void log_start(nccl_logger *logger);
void log_print(enum nccl_log_level level, const char *file, int line,
	       const char *format, ...)
	__attribute__((cold, format(printf, 4, 5)));

/* The enum nccl_result for a negative errno. */
int result_of(int err);

#define log_info(...) log_print(NCCL_LOG_INFO, __FILE__, __LINE__, __VA_ARGS__)
#define log_warning(...) \
	log_print(NCCL_LOG_WARN, __FILE__, __LINE__, __VA_ARGS__)
/* Logs a warning, and gives the result for @err. */
#define log_error(err, ...) (log_warning(__VA_ARGS__), result_of(err))

#endif /* WEFT_NCCL_LOG_H */
