// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registrations.  weft needs none for host memory, and imports a GPU's. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/mem.h>

#include "conn.h"
#include "device.h"
#include "log.h"
#include "mr.h"

/**
 * struct import - a GPU's buffer; NCCL registers one with many connections
 * @node: in its port's list, under the proxy's lock
 * @buf: weft's address for @start
 * @start: NCCL's address
 * @size: in bytes
 * @refs: registrations of it, under that lock
 */
struct import {
	LIST_ENTRY(import) node;
	void *buf;
	uintptr_t start;
	size_t size;
	unsigned int refs;
};

static int mr_no_memory(void)
{
	return log_error(-ENOMEM, "no memory to register");
}

int mr_register(void *conn, void *data, size_t size, int type, void **mr)
{
	if (type != NCCL_MEMORY_HOST)
		return log_error(
			-EINVAL,
			"GPU memory must come as a dma-buf; set NCCL_DMABUF_ENABLE=1");
	*mr = calloc(1, sizeof(struct mr));
	return *mr ? NCCL_SUCCESS : mr_no_memory();
}

static struct import *import_find(struct port *port, uintptr_t start,
				  size_t size)
{
	struct import *import;

	LIST_FOREACH(import, &port->imports, node)
		if (import->start == start && import->size == size)
			break;
	return import;
}

/*
 * @offset is that of the page in which the memory starts.  NCCL does not say
 * where the GPU is, but has chosen the NIC for being near it.
 */
static int import_create(struct port *port, uintptr_t start, size_t size,
			 uint64_t offset, int fd, struct import **importp)
{
	struct import *import = malloc(sizeof(*import));
	const char *pci = port->device->rail.pci;
	int err;

	if (!import)
		return mr_no_memory();
	*import = (struct import){ .start = start, .size = size };
	err = weft_dmabuf_import(port->ep, fd, offset + start % getpagesize(),
				 size, *pci ? pci : NULL, &import->buf);
	if (err) {
		free(import);
		return log_error(
			err,
			"cannot register GPU memory: %s. With NCCL_NET_GDR_LEVEL=LOC, NCCL uses host memory",
			weft_error_detail());
	}
	LIST_INSERT_HEAD(&port->imports, import, node);
	*importp = import;
	return NCCL_SUCCESS;
}

static void import_put(struct conn *conn, struct import *import)
{
	bool last;

	pthread_mutex_lock(&conn->proxy->lock);
	last = !--import->refs;
	if (last)
		LIST_REMOVE(import, node);
	pthread_mutex_unlock(&conn->proxy->lock);
	if (last) {
		weft_dmabuf_release(conn->ep, import->buf);
		free(import);
	}
}

int mr_register_dmabuf(void *arg, void *data, size_t size, int type,
		       uint64_t offset, int fd, void **mrp)
{
	struct mr *mr = malloc(sizeof(*mr));
	uintptr_t start = (uintptr_t)data;
	int result = NCCL_SUCCESS;
	struct conn *conn = arg;

	if (!mr)
		return mr_no_memory();
	pthread_mutex_lock(&conn->proxy->lock);
	mr->import = import_find(conn->port, start, size);
	if (!mr->import)
		result = import_create(conn->port, start, size, offset, fd,
				       &mr->import);
	if (mr->import)
		mr->import->refs++;
	pthread_mutex_unlock(&conn->proxy->lock);
	if (!mr->import) {
		free(mr);
		return result;
	}
	mr->shift = (uintptr_t)mr->import->buf - start;
	*mrp = mr;
	return NCCL_SUCCESS;
}

/*
 * When NCCL aborts a communicator, it deregisters a buffer that requests still
 * use, and frees it before it closes the connection.
 */
int mr_deregister(void *arg, void *registration)
{
	struct mr *mr = registration;
	struct conn *conn = arg;

	if (!mr)
		return NCCL_SUCCESS;
	conn_abort_users_of(conn, mr);
	if (mr->import)
		import_put(conn, mr->import);
	free(mr);
	return NCCL_SUCCESS;
}
