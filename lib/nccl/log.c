// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages and errors, in NCCL's terms. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "log.h"

/* Each communicator's init() sets it again, while others may be logging. */
static nccl_logger *_Atomic current_logger;

void log_start(nccl_logger *logger)
{
	current_logger = logger;
}

void log_print(enum nccl_log_level level, const char *file, int line,
	       const char *format, ...)
{
	nccl_logger *logger = current_logger;
	char text[512];
	va_list args;

	if (!logger)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	logger(level,
	       level == NCCL_LOG_WARN ?
		       NCCL_SUBSYSTEM_ALL :
		       NCCL_SUBSYSTEM_INIT | NCCL_SUBSYSTEM_NET,
	       file, line, "NET/weft: %s", text);
}

int result_of(int err)
{
	switch (-err) {
	case ECONNRESET:
	case ECONNREFUSED:
	case ETIMEDOUT:
	case EHOSTUNREACH:
	case EREMOTEIO:
		return NCCL_REMOTE_ERROR;
	case EINVAL:
		return NCCL_INVALID_ARGUMENT;
	case EMSGSIZE:
	case EALREADY:
		return NCCL_INVALID_USAGE;
	default:
		return NCCL_SYSTEM_ERROR;
	}
}
