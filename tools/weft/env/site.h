/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A site's own settings, in the environment or in Open MPI's files. */
#ifndef TOOL_SITE_H
#define TOOL_SITE_H

#include <stdbool.h>

/*
 * Call this before the environment changes.  With @for_all_users, what is only
 * the caller's is left out: all variables but those of Open MPI and PMIx, which
 * a site's modules set, and the components in the caller's home.
 */
void site_read_files(bool for_all_users);
/* The value that an MPI program would see for a variable, or NULL. */
const char *site_value(const char *name);

/* Of the Open MPI on PATH, once its files have been read; or NULL. */
const char *site_ompi_version(void);

struct site_components {
	bool pml;
	bool osc;
	bool coll;
};

/* Which of weft's components in @folder that Open MPI accepts. */
struct site_components site_load_components(const char *folder);

#endif /* TOOL_SITE_H */
