/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* weft stat --pending, for programs. */
#ifndef TOOL_STAT_JSON_H
#define TOOL_STAT_JSON_H

#include "analysis.h"

/* With @single, the fields of the only process are at the top. */
void pending_print_json(const struct analysis *analysis, bool single);

#endif /* TOOL_STAT_JSON_H */
