/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Text in aligned columns. */
#ifndef TOOL_TABLE_H
#define TOOL_TABLE_H

#include "util.h"

struct table;

/* Tabs separate cells.  A heading that starts with '>' aligns to the right. */
struct table *table_new(const char *headings);
void table_row(struct table *table, const char *fmt, ...) __printf(2, 3);
/* Prints the table to stdout, and frees it. */
void table_print(struct table *table);

#endif /* TOOL_TABLE_H */
