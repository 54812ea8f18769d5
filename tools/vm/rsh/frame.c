// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "frame.h"

bool write_all(int fd, const void *data, size_t len)
{
	struct pollfd writable = { .fd = fd, .events = POLLOUT };

	while (len) {
		ssize_t n = write(fd, data, len);

		/* An inherited descriptor may be non-blocking. */
		if (n < 0 && errno == EAGAIN && poll(&writable, 1, -1) > 0)
			continue;
		if (n < 0)
			return false;
		data += n;
		len -= n;
	}
	return true;
}

static bool read_all(int fd, void *data, size_t len)
{
	while (len) {
		ssize_t n = read(fd, data, len);

		if (n <= 0)
			return false;
		data += n;
		len -= n;
	}
	return true;
}

bool frame_send(int fd, enum frame_type type, const void *data, size_t len)
{
	uint32_t header[] = { type, len };

	return write_all(fd, header, sizeof(header)) &&
	       write_all(fd, data, len);
}

bool frame_recv(int fd, struct frame *frame)
{
	if (!read_all(fd, frame, offsetof(struct frame, data)) ||
	    frame->len > FRAME_MAX || !read_all(fd, frame->data, frame->len))
		return false;
	frame->data[frame->len] = '\0';
	return true;
}
