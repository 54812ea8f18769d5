// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The plug-in's tables, and what differs between their versions. */
#include <errno.h>

#include "conn.h"
#include "device.h"
#include "log.h"
#include "mr.h"
#include "transfer.h"

static int plugin_no_memory(void)
{
	return log_error(-ENOMEM, "no memory for a communicator");
}

static int plugin_init_v8(nccl_logger *logger)
{
	log_start(logger);
	return devices_find();
}

static int plugin_properties_v8(int dev, struct nccl_properties_v8 *properties)
{
	const struct device *device;
	int result = device_get(dev, &device);

	if (!result)
		*properties = device->properties;
	return result;
}

static int plugin_listen_v8(int dev, void *handle, void **listener)
{
	struct proxy *proxy = proxy_of_thread();

	return proxy ? conn_listen(proxy, dev, handle, listener) :
		       plugin_no_memory();
}

static int plugin_connect_v8(int dev, void *handle, void **conn, void **offload)
{
	struct proxy *proxy = proxy_of_thread();

	return proxy ? conn_connect(proxy, dev, handle, conn, offload) :
		       plugin_no_memory();
}

static int plugin_init_v11(void **context, uint64_t comm_id, void *config,
			   nccl_logger *logger, void *profiler)
{
	int result = plugin_init_v8(logger);

	if (result)
		return result;
	*context = proxy_create();
	return *context ? NCCL_SUCCESS : plugin_no_memory();
}

static int plugin_finalize_v11(void *context)
{
	if (context)
		proxy_put(context);
	return NCCL_SUCCESS;
}

static int plugin_properties_v11(int dev,
				 struct nccl_properties_v11 *properties)
{
	struct nccl_properties_v8 old;
	int result = plugin_properties_v8(dev, &old);

	if (result)
		return result;
	*properties = (struct nccl_properties_v11){
		.name = old.name,
		.pci_path = old.pci_path,
		.guid = old.guid,
		.memories = old.memories,
		.speed = old.speed,
		.port = old.port,
		.max_connections = old.max_connections,
		.max_group = old.max_group,
		.nr_members = 1,
		.members = { dev },
		.max_p2p_bytes = TRANSFER_MAX,
		.max_coll_bytes = TRANSFER_MAX,
		.max_multi_request = 1,
	};
	return NCCL_SUCCESS;
}

#define COMMON_CALLS                                                     \
	.name = "weft", .devices = devices_count, .accept = conn_accept, \
	.reg_mr = mr_register, .reg_dmabuf = mr_register_dmabuf,         \
	.dereg_mr = mr_deregister, .iflush = transfer_flush,             \
	.test = transfer_test, .close_send = conn_close,                 \
	.close_recv = conn_close, .close_listen = conn_close_listener

const struct nccl_net_v8 ncclNetPlugin_v8 = {
	COMMON_CALLS,
	.init = plugin_init_v8,
	.properties = plugin_properties_v8,
	.listen = plugin_listen_v8,
	.connect = plugin_connect_v8,
	.isend = transfer_send_v8,
	.irecv = transfer_recv_v8,
};

const struct nccl_net_v11 ncclNetPlugin_v11 = {
	COMMON_CALLS,
	.init = plugin_init_v11,
	.properties = plugin_properties_v11,
	.listen = conn_listen,
	.connect = conn_connect,
	.isend = transfer_send,
	.irecv = transfer_recv,
	.finalize = plugin_finalize_v11,
};
