// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

#include "client.h"

#define V8 ncclNetPlugin_v8
#define V11 ncclNetPlugin_v11

__thread char client_warning[512];

static void client_log(int level, unsigned long subsystems, const char *file,
		       int line, const char *format, ...)
{
	va_list args;

	if (level != NCCL_LOG_WARN)
		return;
	va_start(args, format);
	vsnprintf(client_warning, sizeof(client_warning), format, args);
	va_end(args);
	fprintf(stderr, "# %s\n", client_warning);
}

int client_init(struct client *client, int version)
{
	*client = (struct client){ .version = version, .calls = V11 };
	if (version == 11)
		return V11.init(&client->context, 0, NULL, client_log, NULL);
	client->calls = (struct nccl_net_v11){
		.devices = V8.devices,
		.accept = V8.accept,
		.reg_mr = V8.reg_mr,
		.reg_dmabuf = V8.reg_dmabuf,
		.dereg_mr = V8.dereg_mr,
		.iflush = V8.iflush,
		.test = V8.test,
		.close_send = V8.close_send,
		.close_recv = V8.close_recv,
		.close_listen = V8.close_listen,
	};
	return V8.init(client_log);
}

void client_finalize(struct client *client)
{
	if (client->version == 11)
		CHECK_NCCL(V11.finalize(client->context));
}

int client_listen(struct client *client, int dev, void *handle, void **listener)
{
	if (client->version == 11)
		return V11.listen(client->context, dev, handle, listener);
	return V8.listen(dev, handle, listener);
}

int client_connect(struct client *client, int dev, void *handle, void **conn)
{
	if (client->version == 11)
		return V11.connect(client->context, dev, handle, conn, NULL);
	return V8.connect(dev, handle, conn, NULL);
}

int client_send(struct client *client, void *conn, void *data, int size,
		int tag, void *mr, void **request)
{
	if (client->version == 11)
		return V11.isend(conn, data, size, tag, mr, NULL, request);
	return V8.isend(conn, data, size, tag, mr, request);
}

int client_recv(struct client *client, void *conn, int count, void **data,
		int *sizes, int *tags, void **mrs, void **request)
{
	size_t wide[NCCL_GROUP_MAX + 1];

	if (client->version == 8)
		return V8.irecv(conn, count, data, sizes, tags, mrs, request);
	for (int i = 0; i < count; i++)
		wide[i] = sizes[i];
	/* So NCCL marks a receive whose completion it could do without. */
	*request = (void *)1;
	return V11.irecv(conn, count, data, wide, tags, mrs, NULL, request);
}

bool client_is_done(struct client *client, void *request)
{
	int done;

	CHECK_NCCL(client->calls.test(request, &done, NULL));
	return done;
}

int client_wait(struct client *client, void *request, int *sizes)
{
	uint64_t since = now_ms();
	int result, done;

	CHECK(request);
	while (!(result = client->calls.test(request, &done, sizes)) && !done) {
		check_hang(since, "a request");
		sched_yield();
	}
	return result;
}

static struct connection join(struct client *from, struct client *to, int dev,
			      void *handle, void *listener)
{
	struct connection ends = {};
	uint64_t since = now_ms();

	while (!ends.send || !ends.recv) {
		if (!ends.send)
			CHECK_NCCL(
				client_connect(from, dev, handle, &ends.send));
		if (!ends.recv)
			CHECK_NCCL(
				to->calls.accept(listener, &ends.recv, NULL));
		check_hang(since, "a connection");
		sched_yield();
	}
	CHECK_NCCL(to->calls.close_listen(listener));
	return ends;
}

struct connection client_join(struct client *client, int dev, void *handle,
			      void *listener)
{
	return join(client, client, dev, handle, listener);
}

struct connection client_pair(struct client *from, struct client *to, int dev)
{
	char handle[NCCL_HANDLE_SIZE];
	void *listener;

	CHECK_NCCL(client_listen(to, dev, handle, &listener));
	return join(from, to, dev, handle, listener);
}

void client_close(struct client *client, struct connection connection)
{
	CHECK_NCCL(client->calls.close_send(connection.send));
	CHECK_NCCL(client->calls.close_recv(connection.recv));
}
