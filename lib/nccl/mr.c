// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registrations.  Host memory needs none, and a GPU's is imported. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/mem.h>

#include "conn.h"
#include "log.h"
#include "mr.h"

/* NCCL takes a null registration for a failed one. */
static struct mr host_mr;

int mr_register(void *conn, void *data, size_t size, int type, void **mr)
{
	if (type != NCCL_MEMORY_HOST)
		return log_error(
			-EINVAL,
			"GPU memory must come as a dma-buf; set NCCL_DMABUF_ENABLE=1");
	*mr = &host_mr;
	return NCCL_SUCCESS;
}

/* NCCL registers one buffer for each of the many connections that share it. */
static struct mr *mr_find(struct port *port, uintptr_t start, size_t size)
{
	struct mr *mr;

	LIST_FOREACH(mr, &port->imports, node)
		if (mr->start == start && mr->size == size)
			break;
	return mr;
}

/* @offset is that of the page in which the memory starts. */
static int mr_import(struct port *port, uintptr_t start, size_t size,
		     uint64_t offset, int fd, struct mr **mrp)
{
	struct mr *mr = malloc(sizeof(*mr));
	void *import;
	int err;

	if (!mr)
		return log_error(-ENOMEM, "no memory to register");
	err = weft_dmabuf_import(port->ep, fd, offset + start % getpagesize(),
				 size, NULL, &import);
	if (err) {
		free(mr);
		return log_error(err, "cannot register GPU memory: %s",
				 weft_error_detail());
	}
	*mr = (struct mr){ .import = import, .start = start, .size = size };
	LIST_INSERT_HEAD(&port->imports, mr, node);
	*mrp = mr;
	return NCCL_SUCCESS;
}

int mr_register_dmabuf(void *arg, void *data, size_t size, int type,
		       uint64_t offset, int fd, void **mrp)
{
	int result = NCCL_SUCCESS;
	struct conn *conn = arg;
	struct mr *mr;

	pthread_mutex_lock(&conn->proxy->lock);
	mr = mr_find(conn->port, (uintptr_t)data, size);
	if (!mr)
		result = mr_import(conn->port, (uintptr_t)data, size, offset,
				   fd, &mr);
	if (mr)
		mr->refs++;
	pthread_mutex_unlock(&conn->proxy->lock);
	*mrp = mr;
	return result;
}

int mr_deregister(void *arg, void *registration)
{
	struct mr *mr = registration;
	struct conn *conn = arg;
	bool last;

	if (!mr_is_import(mr))
		return NCCL_SUCCESS;
	pthread_mutex_lock(&conn->proxy->lock);
	last = !--mr->refs;
	if (last)
		LIST_REMOVE(mr, node);
	pthread_mutex_unlock(&conn->proxy->lock);
	if (last) {
		weft_dmabuf_release(conn->ep, mr->import);
		free(mr);
	}
	return NCCL_SUCCESS;
}
