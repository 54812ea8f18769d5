/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The environment that makes MPI libraries use weft and nothing else. */
#ifndef TOOL_SETTINGS_H
#define TOOL_SETTINGS_H

#include "util.h"

#define PROVIDER "libweft-fi.so"
#define MPI_LAYER "libweft-mpi.so"

struct setting {
	const char *name;
	const char *value;
};

/* Those that are the same on every machine, ended by a null name. */
extern const struct setting settings[];

/* The path of a library that came with libweft, to be freed; or NULL. */
char *find_library(const char *name);

#endif /* TOOL_SETTINGS_H */
