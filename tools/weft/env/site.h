/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A site's own settings, in the environment or in Open MPI's files. */
#ifndef TOOL_SITE_H
#define TOOL_SITE_H

/* Call this before the environment changes. */
void site_read_files(void);
/* The value that an MPI program would see for a variable, or NULL. */
const char *site_value(const char *name);

#endif /* TOOL_SITE_H */
