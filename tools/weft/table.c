// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Text in aligned columns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "table.h"

#define MAX_COLUMNS 24
#define GAP 2

struct table {
	struct {
		int width;
		bool right;
	} columns[MAX_COLUMNS];
	char **rows;
	size_t nr_rows;
};

static void add_row(struct table *table, char *row)
{
	table->rows = must_have(
		reallocarray(table->rows, table->nr_rows + 1, sizeof(row)));
	table->rows[table->nr_rows++] = row;

	for (int i = 0; i < MAX_COLUMNS; i++) {
		int len = strcspn(row, "\t");

		if (table->columns[i].width < len)
			table->columns[i].width = len;
		if (!row[len])
			break;
		row += len + 1;
	}
}

struct table *table_new(const char *headings)
{
	struct table *table = zalloc(1, sizeof(*table));
	char *row = zalloc(strlen(headings) + 1, 1), *end = row;
	int column = 0;

	for (const char *c = headings; *c && column < MAX_COLUMNS; c++) {
		if (*c == '>' && (c == headings || c[-1] == '\t'))
			table->columns[column].right = true;
		else
			*end++ = *c;
		column += *c == '\t';
	}
	add_row(table, row);
	return table;
}

void table_row(struct table *table, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	add_row(table, vformat(fmt, args));
	va_end(args);
}

/* Spaces wait for the next text, so that no line ends in any. */
static void print_row(const struct table *table, char *row)
{
	int spaces = 0;

	for (int i = 0; row && i < MAX_COLUMNS; i++) {
		const char *cell = strsep(&row, "\t");
		int pad = table->columns[i].width - strlen(cell);
		int before = table->columns[i].right ? pad : 0;

		spaces += before;
		if (*cell) {
			printf("%*s%s", spaces, "", cell);
			spaces = 0;
		}
		spaces += pad - before + GAP;
	}
	putchar('\n');
}

void table_print(struct table *table)
{
	for (size_t i = 0; i < table->nr_rows; i++) {
		print_row(table, table->rows[i]);
		free(table->rows[i]);
	}
	free(table->rows);
	free(table);
}
