/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The protocol between rsh and rshd. It has no authentication: it runs only
 * between guests, which reach nothing but each other, and from their host.
 *
 * The client sends USER, DIR, one ARG for each word and START, and then STDIN
 * frames, of which an empty one is the end of input. The server sends STDOUT
 * and STDERR frames and last EXIT, whose one byte is the status.
 */
#ifndef WEFT_VM_FRAME_H
#define WEFT_VM_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RSH_PORT 514
#define RSH_FAILED 255 /* the status when no command ran to its end */
#define FRAME_MAX (128 * 1024) /* Linux's limit for one argument */

enum frame_type {
	FRAME_USER,
	FRAME_DIR,
	FRAME_ARG,
	FRAME_START,
	FRAME_STDIN,
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT,
};

struct frame {
	uint32_t type;
	uint32_t len;
	char data[FRAME_MAX + 1]; /* frame_recv() adds a terminating NUL */
};

/* These return false on an error or at the end of the stream. */
bool write_all(int fd, const void *data, size_t len);
bool frame_send(int fd, enum frame_type type, const void *data, size_t len);
bool frame_recv(int fd, struct frame *frame);

#endif
