/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* NCCL's side of the plug-in: one communicator, on either version's table. */
#ifndef NCCL_CLIENT_H
#define NCCL_CLIENT_H

#include "../harness/check.h"
#include "lib/nccl/net.h"

#define CHECK_NCCL(call) CHECK_EQ(call, NCCL_SUCCESS)

/* @calls has those that are alike in both versions. */
struct client {
	int version;
	void *context;
	struct nccl_net_v11 calls;
};

struct connection {
	void *send;
	void *recv;
};

/* The last warning that this thread's calls have logged. */
extern __thread char client_warning[512];

int client_init(struct client *client, int version);
void client_finalize(struct client *client);
int client_listen(struct client *client, int dev, void *handle,
		  void **listener);
int client_connect(struct client *client, int dev, void *handle, void **conn);
int client_send(struct client *client, void *conn, void *data, int size,
		int tag, void *mr, void **request);
int client_recv(struct client *client, void *conn, int count, void **data,
		int *sizes, int *tags, void **mrs, void **request);

/* Test once, which must not fail. */
bool client_is_done(struct client *client, void *request);
/* Test until the request is done or fails, and return the result. */
int client_wait(struct client *client, void *request, int *sizes);

/* Connect to @handle and accept on @listener by turns, as a proxy does. */
struct connection client_join(struct client *client, int dev, void *handle,
			      void *listener);
/* A connection with both ends in this thread. */
struct connection client_pair(struct client *from, struct client *to, int dev);
void client_close(struct client *client, struct connection connection);

#endif /* NCCL_CLIENT_H */
