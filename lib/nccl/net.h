/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * NCCL's interface to a network plug-in, in versions 8 and 11.  RCCL has the
 * same.  Neither installs a header for it, so plug-ins declare it themselves.
 * NCCL's enumerations are ints here, and what weft never reads is a void *.
 */
#ifndef WEFT_NCCL_NET_H
#define WEFT_NCCL_NET_H

#include <stddef.h>
#include <stdint.h>

/* NCCL carries so many bytes from listen() to the peer's connect(). */
#define NCCL_HANDLE_SIZE 128
/* The most buffers in a grouped receive, and such receives on a connection. */
#define NCCL_GROUP_MAX 8
#define NCCL_REQUESTS_MAX 32

enum nccl_result {
	NCCL_SUCCESS = 0,
	NCCL_SYSTEM_ERROR = 2,
	NCCL_INVALID_ARGUMENT = 4,
	NCCL_INVALID_USAGE = 5,
	NCCL_REMOTE_ERROR = 6,
};

enum nccl_memory {
	NCCL_MEMORY_HOST = 1,
	NCCL_MEMORY_GPU = 2,
	NCCL_MEMORY_DMABUF = 4,
};

enum nccl_log_level {
	NCCL_LOG_WARN = 2,
	NCCL_LOG_INFO = 3,
};

#define NCCL_SUBSYSTEM_INIT 1UL
#define NCCL_SUBSYSTEM_NET 16UL
#define NCCL_SUBSYSTEM_ALL (~0UL)

typedef void nccl_logger(int level, unsigned long subsystems, const char *file,
			 int line, const char *format, ...);

struct nccl_properties_v8 {
	const char *name;
	const char *pci_path;
	uint64_t guid;
	int memories;
	int registration_is_global;
	int speed;
	int port;
	float latency;
	int max_connections;
	int max_group;
	int offload_type;
	int offload_version;
};

struct nccl_properties_v11 {
	const char *name;
	const char *pci_path;
	uint64_t guid;
	int memories;
	int registration_is_global;
	int force_flush;
	int speed;
	int port;
	float latency;
	int max_connections;
	int max_group;
	int offload_type;
	int offload_version;
	int nr_members;
	int members[4];
	size_t max_p2p_bytes;
	size_t max_coll_bytes;
	int max_multi_request;
};

struct nccl_net_v8 {
	const char *name;
	int (*init)(nccl_logger *logger);
	int (*devices)(int *count);
	int (*properties)(int dev, struct nccl_properties_v8 *properties);
	int (*listen)(int dev, void *handle, void **listener);
	int (*connect)(int dev, void *handle, void **conn, void **offload);
	int (*accept)(void *listener, void **conn, void **offload);
	int (*reg_mr)(void *conn, void *data, size_t size, int type, void **mr);
	int (*reg_dmabuf)(void *conn, void *data, size_t size, int type,
			  uint64_t offset, int fd, void **mr);
	int (*dereg_mr)(void *conn, void *mr);
	int (*isend)(void *conn, void *data, int size, int tag, void *mr,
		     void **request);
	int (*irecv)(void *conn, int count, void **data, int *sizes, int *tags,
		     void **mrs, void **request);
	int (*iflush)(void *conn, int count, void **data, int *sizes,
		      void **mrs, void **request);
	int (*test)(void *request, int *done, int *sizes);
	int (*close_send)(void *conn);
	int (*close_recv)(void *conn);
	int (*close_listen)(void *listener);
	void *get_device_mr;
	void *irecv_consumed;
};

struct nccl_net_v11 {
	const char *name;
	int (*init)(void **context, uint64_t comm_id, void *config,
		    nccl_logger *logger, void *profiler);
	int (*devices)(int *count);
	int (*properties)(int dev, struct nccl_properties_v11 *properties);
	int (*listen)(void *context, int dev, void *handle, void **listener);
	int (*connect)(void *context, int dev, void *handle, void **conn,
		       void **offload);
	int (*accept)(void *listener, void **conn, void **offload);
	int (*reg_mr)(void *conn, void *data, size_t size, int type, void **mr);
	int (*reg_dmabuf)(void *conn, void *data, size_t size, int type,
			  uint64_t offset, int fd, void **mr);
	int (*dereg_mr)(void *conn, void *mr);
	int (*isend)(void *conn, void *data, size_t size, int tag, void *mr,
		     void *profile, void **request);
	int (*irecv)(void *conn, int count, void **data, size_t *sizes,
		     int *tags, void **mrs, void **profiles, void **request);
	int (*iflush)(void *conn, int count, void **data, int *sizes,
		      void **mrs, void **request);
	int (*test)(void *request, int *done, int *sizes);
	int (*close_send)(void *conn);
	int (*close_recv)(void *conn);
	int (*close_listen)(void *listener);
	void *get_device_mr;
	void *irecv_consumed;
	void *make_virtual_device;
	int (*finalize)(void *context);
	void *set_attributes;
};

/* NCCL looks these up by name, and takes the newest that it knows. */
#pragma GCC visibility push(default)
extern const struct nccl_net_v8 ncclNetPlugin_v8;
extern const struct nccl_net_v11 ncclNetPlugin_v11;
#pragma GCC visibility pop

#endif /* WEFT_NCCL_NET_H */
