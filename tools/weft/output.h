/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * JSON output.  A value goes into an object under @key, or at the end of an
 * array, where @key is NULL.
 */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include "util.h"

struct json_object;

struct json_object *json_root(void);
/* Prints the document to stdout, on one line unless @pretty, and frees it. */
void json_print(struct json_object *root, bool pretty);

struct json_object *json_put_object(struct json_object *in, const char *key);
struct json_object *json_put_array(struct json_object *in, const char *key);
/* NULL becomes null. */
void json_put_string(struct json_object *in, const char *key, const char *text);
void json_put_bool(struct json_object *in, const char *key, bool value);
void json_put_int(struct json_object *in, const char *key, int64_t value);
void json_put_uint(struct json_object *in, const char *key, uint64_t value);
/* To six significant digits; null if it is not finite. */
void json_put_double(struct json_object *in, const char *key, double value);

#endif /* TOOL_OUTPUT_H */
