// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The results, as tables or JSON. */
#include <math.h>
#include <stdio.h>

#include "../output.h"
#include "../table.h"
#include "perf.h"

static struct json_object *add_result(struct perf *perf, const char *test,
				      size_t size)
{
	struct json_object *result = json_put_object(perf->json, NULL);

	json_put_string(result, "test", test);
	json_put_uint(result, "bytes", size);
	return result;
}

void report_figure(struct perf *perf, const char *test, size_t size,
		   struct spread value, const char *unit)
{
	int decimals = (value.median < 100) + (value.median < 10) +
		       (value.median < 1);

	if (perf->job.rank)
		return;
	if (perf->json) {
		struct json_object *out = add_result(perf, test, size);

		json_put_double(out, "median", value.median);
		json_put_double(out, "min", value.min);
		json_put_double(out, "max", value.max);
		json_put_string(out, "unit", unit);
		return;
	}
	if (!perf->figures)
		perf->figures =
			table_new("TEST\t>SIZE\t>MEDIAN\t>MIN\t>MAX\tUNIT");
	table_row(perf->figures, "%s\t%s\t%.*f\t%.*f\t%.*f\t%s", test,
		  size_text(size), decimals, value.median, decimals, value.min,
		  decimals, value.max, unit);
}

void report_overlap(struct perf *perf, size_t size,
		    const struct overlap_result *r)
{
	double max = fmax(r->compute, r->transfer);
	double sum = r->compute + r->transfer;

	if (perf->job.rank)
		return;
	if (perf->json) {
		struct json_object *out = add_result(perf, "overlap", size);

		json_put_string(out, "activity", r->activity);
		json_put_double(out, "transfer_us", r->transfer * 1e6);
		json_put_double(out, "compute_us", r->compute * 1e6);
		json_put_double(out, "max_us", max * 1e6);
		json_put_double(out, "measured_us", r->measured * 1e6);
		json_put_double(out, "sum_us", sum * 1e6);
		json_put_double(out, "hidden_percent", r->hidden * 100);
		return;
	}
	if (!perf->overlaps)
		perf->overlaps = table_new(
			"OVERLAP\t>SIZE\t>TRANSFER\t>COMPUTE\t>MAX\t>MEASURED\t>SUM\t>HIDDEN");
	table_row(perf->overlaps, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%.0f%%",
		  r->activity, size_text(size), time_text(r->transfer),
		  time_text(r->compute), time_text(max), time_text(r->measured),
		  time_text(sum), r->hidden * 100);
}

void report_tables(struct perf *perf)
{
	if (perf->figures) {
		putchar('\n');
		table_print(perf->figures);
	}
	if (perf->overlaps) {
		putchar('\n');
		table_print(perf->overlaps);
	}
}
