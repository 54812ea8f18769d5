/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file that holds the cluster key. */
#ifndef TOOL_KEYFILE_H
#define TOOL_KEYFILE_H

#include "uapi/weft.h"
#include "util.h"

#define KEY_FOLDER "/etc/weft"
#define KEY_PATH KEY_FOLDER "/key"

/* Returns NULL, or what is wrong and how to mend it, to be freed. */
char *keyfile_read(const char *path, struct weft_key *key);
/* Writes a new random key.  Returns 0, or -EEXIST or another errno. */
int keyfile_create(const char *path);

#endif /* TOOL_KEYFILE_H */
