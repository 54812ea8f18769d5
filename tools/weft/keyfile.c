// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The file that holds the cluster key: 64 hex digits, with any white space.
 * No message repeats what is in it.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "keyfile.h"

#define KEY_DIGITS (2 * WEFT_KEY_SIZE)
#define FILE_MAX 4096
#define COPY_AGAIN "copy it again from a node that has the key"

/* In the functions below, @name is the path as a shell would take it. */
static char *check_access(const struct stat *st, const char *name)
{
	if (!S_ISREG(st->st_mode))
		return NULL;
	if (st->st_mode & 0077)
		return format(
			"other users have access to %s; run: chmod 600 %s",
			name, name);
	if (st->st_uid && st->st_uid != geteuid())
		return format("%s belongs to another user; run: chown %u %s",
			      name, geteuid(), name);
	return NULL;
}

static unsigned int hex_value(int c)
{
	return isdigit(c) ? c - '0' : tolower(c) - 'a' + 10;
}

static char *parse(const char *text, size_t len, const char *name,
		   struct weft_key *key)
{
	const char *end = text + len, *line;
	int digits = 0, line_number = 1;

	if (len > FILE_MAX)
		return format(
			"%s is too long to be a key, which is %d hex digits",
			name, KEY_DIGITS);
	if (memchr(text, 0, len))
		return format(
			"%s is UTF-16 or binary; save it as plain ASCII text",
			name);
	if (!strncmp(text, UTF8_MARK, strlen(UTF8_MARK)))
		text += strlen(UTF8_MARK);

	memset(key, 0, sizeof(*key));
	for (line = text; text < end; text++) {
		unsigned char c = *text;

		if (c == '\n') {
			line = text + 1;
			line_number++;
		}
		if (isspace(c))
			continue;
		if (!isxdigit(c))
			return format(
				"%s, line %d, column %td: not a hex digit; the file must hold the key and nothing else",
				name, line_number, text - line + 1);
		if (digits < KEY_DIGITS)
			key->key[digits / 2] |= hex_value(c)
						<< (digits % 2 ? 0 : 4);
		digits++;
	}
	if (digits != KEY_DIGITS)
		return format(
			"%s has %d hex digits where a key has %d; " COPY_AGAIN,
			name, digits, KEY_DIGITS);
	return NULL;
}

static char *cannot_read(const char *name)
{
	if (errno == ENOENT)
		return format(
			"there is no key in %s; copy it from another node, or on the first node run \"weft key\" as root",
			name);
	return format("cannot read %s: %s%s", name, strerror(errno),
		      errno == EACCES ? "; run this as root" : "");
}

static char *read_key(FILE *file, const char *name, struct weft_key *key)
{
	char text[FILE_MAX + 2] = "", *problem;
	struct stat st;
	size_t len;

	if (fstat(fileno(file), &st))
		return cannot_read(name);
	problem = check_access(&st, name);
	if (problem)
		return problem;

	setbuf(file, NULL);
	len = fread(text, 1, FILE_MAX + 1, file);
	problem = ferror(file) ? cannot_read(name) :
				 parse(text, len, name, key);
	explicit_bzero(text, sizeof(text));
	return problem;
}

char *keyfile_read(const char *path, struct weft_key *key)
{
	char *name = shell_quote(path), *problem;
	FILE *file = fopen(path, "re");

	if (file) {
		problem = read_key(file, name, key);
		fclose(file);
	} else {
		problem = cannot_read(name);
	}
	free(name);
	return problem;
}

static int write_key(int fd)
{
	char text[KEY_DIGITS + 1];
	struct weft_key key;
	int err = 0;

	if (getentropy(&key, sizeof(key)))
		return -errno;
	for (int i = 0; i < WEFT_KEY_SIZE; i++)
		snprintf(text + 2 * i, 3, "%02x", key.key[i]);
	if (dprintf(fd, "%s\n", text) < 0 || fsync(fd))
		err = -errno;
	explicit_bzero(&key, sizeof(key));
	explicit_bzero(text, sizeof(text));
	return err;
}

/* link() shows the file only when it is whole, and never replaces another. */
int keyfile_create(const char *path)
{
	char *draft = format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	int err = fd < 0 ? -errno : write_key(fd);

	if (!err && link(draft, path))
		err = -errno;
	if (fd >= 0) {
		unlink(draft);
		close(fd);
	}
	free(draft);
	return err;
}
