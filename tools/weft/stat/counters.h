/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The counters of endpoints and rails. */
#ifndef TOOL_STAT_COUNTERS_H
#define TOOL_STAT_COUNTERS_H

#include "contexts.h"

struct report {
	struct contexts contexts;
	struct weft_rail_info *rails;
	int nr_rails;
	struct weft_counters node;
};

/* It leaves the device closed, so a long watch lets the module be unloaded. */
void report_gather(struct report *report);
void report_free(struct report *report);
void report_print_text(const struct report *report);
/* On one line unless @pretty. */
void report_print_json(const struct report *report, bool pretty);

#endif /* TOOL_STAT_COUNTERS_H */
