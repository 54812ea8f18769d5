/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the checks of weft doctor share. */
#ifndef TOOL_DOCTOR_H
#define TOOL_DOCTOR_H

#include "../device.h"

enum verdict {
	FINE,
	/* weft works, but some use of it will not, or more slowly. */
	WARNING,
	FAULT,
};

/* One line of the report.  All but FINE are followed by remedy(). */
void finding(enum verdict verdict, const char *check, const char *fmt, ...)
	__printf(3, 4);
void remedy(const char *fmt, ...) __printf(1, 2);

/* node.c: returns whether other nodes can be reached from this one. */
bool check_node(void);
/* devices.c */
void check_devices(int fd, int nr_rails);
/* rdma.c: returns whether any rail is ready. */
bool check_rdma(const struct weft_node_info *node,
		const struct weft_rail_info *rails, int count);
/* mpi.c */
void check_mpi(void);
/* path.c */
void check_path(const char *host);

#endif /* TOOL_DOCTOR_H */
