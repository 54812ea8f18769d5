/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* weft stat --pending, for people. */
#ifndef TOOL_STAT_TEXT_H
#define TOOL_STAT_TEXT_H

#include "analysis.h"

/* With @whole, every operation of every process is listed. */
void pending_print_text(const struct analysis *analysis, bool whole);

#endif /* TOOL_STAT_TEXT_H */
