/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Errors, memory and text. */
#ifndef TOOL_UTIL_H
#define TOOL_UTIL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define __printf(f, a) __attribute__((format(printf, f, a)))
#define __noreturn __attribute__((noreturn))

/* The byte-order mark with which some editors start a file */
#define UTF8_MARK "\xef\xbb\xbf"

/* One line on stderr, after the command's name. */
void complain(const char *fmt, ...) __printf(1, 2);
void die(const char *fmt, ...) __printf(1, 2) __noreturn;
/* Returns a result of libweft, or for an error ends with @what and why. */
int check(int result, const char *what);

/* These end the program when memory runs out. */
void *must_have(void *allocated) __attribute__((returns_nonnull));
void *zalloc(size_t count, size_t size);
char *format(const char *fmt, ...) __printf(1, 2);
char *vformat(const char *fmt, va_list args) __printf(1, 0);

/* @text as one word for a shell, to be freed. */
char *shell_quote(const char *text);
/* Turns all but printable ASCII into '?', in a name that someone else chose. */
void make_printable(char *name);

struct short_text {
	char text[32];
};

struct short_text format_size(uint64_t bytes);
struct short_text format_time(double seconds);

/* "4 MiB" and "1.25 ms".  The text lasts to the end of the statement. */
#define size_text(bytes) (format_size(bytes).text)
#define time_text(seconds) (format_time(seconds).text)

/* Seconds on the monotonic clock. */
double now(void);

#endif /* TOOL_UTIL_H */
