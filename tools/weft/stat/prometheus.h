/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The counters in Prometheus' text format. */
#ifndef TOOL_STAT_PROMETHEUS_H
#define TOOL_STAT_PROMETHEUS_H

#include <stdio.h>

#include "counters.h"

void prometheus_print(FILE *out, const struct report *report);
/* Replaces @path at once, so that a reader never sees a part. */
void prometheus_write(const char *path, const struct report *report);

#endif /* TOOL_STAT_PROMETHEUS_H */
