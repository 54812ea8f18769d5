// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* JSON output, through json-c. */
#include <json-c/json.h>
#include <math.h>
#include <stdio.h>

#include "output.h"

struct json_object *json_root(void)
{
	return must_have(json_object_new_object());
}

void json_print(struct json_object *root, bool pretty)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (pretty)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	puts(must_have((void *)json_object_to_json_string_ext(root, flags)));
	json_object_put(root);
}

static struct json_object *put(struct json_object *in, const char *key,
			       struct json_object *value)
{
	if (key ? json_object_object_add(in, key, value) :
		  json_object_array_add(in, value))
		die("out of memory");
	return value;
}

struct json_object *json_put_object(struct json_object *in, const char *key)
{
	return put(in, key, must_have(json_object_new_object()));
}

struct json_object *json_put_array(struct json_object *in, const char *key)
{
	return put(in, key, must_have(json_object_new_array()));
}

void json_put_string(struct json_object *in, const char *key, const char *text)
{
	put(in, key, text ? must_have(json_object_new_string(text)) : NULL);
}

void json_put_bool(struct json_object *in, const char *key, bool value)
{
	put(in, key, must_have(json_object_new_boolean(value)));
}

void json_put_int(struct json_object *in, const char *key, int64_t value)
{
	put(in, key, must_have(json_object_new_int64(value)));
}

void json_put_uint(struct json_object *in, const char *key, uint64_t value)
{
	put(in, key, must_have(json_object_new_uint64(value)));
}

void json_put_double(struct json_object *in, const char *key, double value)
{
	char text[32];

	if (!isfinite(value)) {
		put(in, key, NULL);
		return;
	}
	snprintf(text, sizeof(text), "%.6g", value);
	put(in, key, must_have(json_object_new_double_s(value, text)));
}
