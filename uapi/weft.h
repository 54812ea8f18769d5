/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/weft.  The memory that it maps is in weft_ring.h.
 *
 * An open file that has been set up is a context: one receive context, the
 * endpoints that share it, and their channels.  A channel joins one endpoint
 * to one peer, in both directions.
 *
 * A structure grows only at its end, with fields for which zero keeps the old
 * behaviour.  The caller's size is in the ioctl's number.  The module takes
 * what an older caller lacks as zero, and zeroes what only a newer one knows.
 *
 * Unknown flags and reserved fields must be zero.  Errors mean the same in
 * every ioctl and event:
 *
 * E2BIG	 a field that this module does not know is not zero
 * EINVAL	 a field is out of range, or an address is malformed
 * EPROTO	 the other side speaks another ABI or wire version
 * EBADFD	 the file has not been set up, or already has
 * EPERM	 the caller is in another address space, or lacks a capability
 * ENOENT	 no such endpoint, channel or rail in this context
 * ENOSPC	 a stated limit is reached
 * ENOKEY	 this node has no cluster key
 * EKEYREJECTED	 the peer's node holds another key
 * EHOSTUNREACH	 no rail leads to the peer's node
 * ETIMEDOUT	 the peer's node is silent, or the path drops long packets
 * ECONNREFUSED	 the secret is wrong, or the peer takes no other users
 * ECONNRESET	 the peer closed, exited or was killed
 * ECANCELED	 this side shut the channel
 * EFAULT	 this side's buffer is not accessible
 * EREMOTEIO	 the peer's buffer is not accessible
 * EKEYREVOKED	 no region or shared segment has that key any longer
 * ERANGE	 an access lies outside its region or shared segment
 * EXDEV	 a shared segment is on another node
 * EOPNOTSUPP	 the region does not give the right for an access
 * EMEDIUMTYPE	 a descriptor is not of the kind that is needed
 * ENOMEDIUM	 neither the CPU nor a NIC reaches a dma-buf of either side
 * EILSEQ	 a compressed message was damaged on its way
 * EBADMSG	 a ring or the peer broke the protocol
 */
#ifndef _UAPI_WEFT_H
#define _UAPI_WEFT_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The module serves every library from the oldest version to its own. */
#define WEFT_ABI_VERSION 5
#define WEFT_ABI_OLDEST 5
#define WEFT_ADDRESS_VERSION 1

#define WEFT_KEY_SIZE 32
#define WEFT_SECRET_SIZE 16
#define WEFT_ROUTE_SIZE 28
/* An entry of the parameter "rails", with its final zero. */
#define WEFT_RAIL_ENTRY_MAX 64

/* Limits of one context. */
#define WEFT_MAX_CHANNELS (1U << 21)
#define WEFT_MAX_TRANSFERS (1U << 26)
#define WEFT_MAX_SEGMENTS 256
#define WEFT_MAX_REGIONS (1U << 18)
#define WEFT_MAX_SHMEMS (1U << 16)
#define WEFT_MAX_SHMEM_SIZE (1ULL << 44)
/* Its peers' RMA operations that are under way, or wait to be reported. */
#define WEFT_MAX_RMA_OPS (1U << 26)
/* Bytes of unread records from peers that have gone; then no peer connects. */
#define WEFT_MAX_ORPHANED (256U << 20)
/* RMA operations under way from one end of a channel. */
#define WEFT_RMA_DEPTH 64
/*
 * Extents on each side of a list, and in all the lists under way from one end
 * of a channel.
 */
#define WEFT_MAX_EXTENTS (1U << 20)
/* The regions, or the imports, that one side of a list lies in. */
#define WEFT_MAX_LIST_AREAS 4096

/*
 * An imported dma-buf has addresses that no mapping can have.  Above the offset
 * in the import they hold its number, which counts in one address space.
 */
#define WEFT_IMPORT_BASE 0xff80000000000000ULL
#define WEFT_IMPORT_SHIFT 40
#define WEFT_MAX_IMPORTS (1U << 14)
#define WEFT_IMPORT_NUMBER(addr) \
	(((__u64)(addr)-WEFT_IMPORT_BASE) >> WEFT_IMPORT_SHIFT)

/* Zeroes follow a route's last address. */
enum weft_route_type {
	WEFT_ROUTE_NONE,
	WEFT_ROUTE_IPV4, /* up to seven IPv4 addresses */
	WEFT_ROUTE_IPV6, /* one IPv6 address, then up to three IPv4 ones */
};

/**
 * struct weft_address - all that it takes to reach an endpoint
 * @version: WEFT_ADDRESS_VERSION
 * @route_type: enum weft_route_type, which is WEFT_ROUTE_NONE if the node does
 *	not listen
 * @port: where the node listens
 * @route: the node's network addresses
 * @node: random, new each time the module loads
 * @id: random, never 0; names the endpoint as a source
 * @secret: random; knowing it is the right to send
 */
struct weft_address {
	__u8 version;
	__u8 route_type;
	__be16 port;
	__u8 route[WEFT_ROUTE_SIZE];
	__le64 node;
	__le64 id;
	__u8 secret[WEFT_SECRET_SIZE];
};

enum weft_link_type {
	WEFT_LINK_LOCAL,
	WEFT_LINK_RDMA,
	WEFT_NR_LINKS,
};

/* The context's worker reads the submission ring, with no doorbell. */
#define WEFT_SETUP_SQPOLL (1U << 0)

/**
 * struct weft_setup - make the file a context of the caller's address space
 * @abi: WEFT_ABI_VERSION
 * @flags: WEFT_SETUP_*
 */
struct weft_setup {
	__u32 abi;
	__u32 flags;
};

/**
 * struct weft_rail_name - a rail, which need not exist
 * @device: as in struct weft_rail_info; empty for no rail
 * @port: likewise
 * @reserved: zero
 */
struct weft_rail_name {
	char device[64];
	__u32 port;
	__u32 reserved;
};

/* Take messages from other user ids too. */
#define WEFT_ENDPOINT_ANY_USER (1U << 0)

/**
 * struct weft_endpoint_open - add an endpoint to the context
 * @flags: WEFT_ENDPOINT_*
 * @reserved: zero
 * @address: out
 * @rail: for its fragments and lanes, while that works and is not on standby
 */
struct weft_endpoint_open {
	__u32 flags;
	__u32 reserved;
	struct weft_address address;
	struct weft_rail_name rail;
};

/**
 * struct weft_connect - gain the right to send to a peer, and watch its life
 * @endpoint: the id of one of the context's endpoints
 * @address: the peer's
 * @channel: out; an existing one, if the peer connected first
 * @link: out; enum weft_link_type
 *
 * Never waits for the network.  A remote channel may be used at once; its
 * first WEFT_EVENT_CREDIT says that the peer accepted it.
 */
struct weft_connect {
	__u64 endpoint;
	struct weft_address address;
	__u32 channel;
	__u32 link;
};

/**
 * struct weft_channel_info - who is at the ends of a channel
 * @channel: in
 * @link: enum weft_link_type
 * @endpoint: the id of this end
 * @peer: the id of the other end
 */
struct weft_channel_info {
	__u32 channel;
	__u32 link;
	__u64 endpoint;
	__u64 peer;
};

/**
 * struct weft_buffer - memory of the context's process
 * @addr: the bytes, or the array of struct iovec if @segments is not 0
 * @len: bytes in all
 * @segments: up to WEFT_MAX_SEGMENTS; the array lasts as long as the transfer
 * @reserved: zero
 */
struct weft_buffer {
	__u64 addr;
	__u64 len;
	__u32 segments;
	__u32 reserved;
};

enum weft_rma_op {
	WEFT_RMA_GET,
	WEFT_RMA_PUT,
	WEFT_RMA_ATOMIC,
	WEFT_NR_RMA_OPS,
};

/**
 * struct weft_register - make a region, which the process's peers may reach
 * @buffer: mapped memory, without segments
 * @rights: a bit for each enum weft_rma_op
 * @reserved: zero
 * @key: out
 */
struct weft_register {
	struct weft_buffer buffer;
	__u32 rights;
	__u32 reserved;
	__u64 key;
};

/**
 * struct weft_region_info - what peers have done to a region of this context
 * @key: in
 * @counts: successful accesses, by enum weft_rma_op
 */
struct weft_region_info {
	__u64 key;
	__u64 counts[WEFT_NR_RMA_OPS];
};

/**
 * struct weft_shmem_create - make a shared segment, which reads as zeroes
 * @size: from 1 to WEFT_MAX_SHMEM_SIZE
 * @key: out; good until it is withdrawn or the context is shut down
 */
struct weft_shmem_create {
	__u64 size;
	__u64 key;
};

/**
 * struct weft_shmem_open - get a descriptor of a shared segment, to map it
 * @creator: any endpoint of the context that made it, which must admit the
 *	caller as it would a sender
 * @key: the segment's
 * @size: the least that the segment must have
 *
 * The ioctl's result is the descriptor.  It is closed on exec, and its file is
 * sealed against a change of size.
 */
struct weft_shmem_open {
	struct weft_address creator;
	__u64 key;
	__u64 size;
};

/* The import's PCI address is given. */
#define WEFT_IMPORT_PCI (1U << 0)

/**
 * struct weft_import_dmabuf - give addresses to a part of a dma-buf
 * @fd: the dma-buf; it may be closed afterwards
 * @flags: WEFT_IMPORT_*
 * @offset: of the part
 * @len: of the part; not 0, and below 1 << WEFT_IMPORT_SHIFT
 * @domain: of the device that has the memory
 * @bus: of that device
 * @devfn: of that device
 * @reserved: zero
 * @addr: out; good for a buffer without segments, in any of the process's
 *	contexts, until it is released or this context ends
 */
struct weft_import_dmabuf {
	__s32 fd;
	__u32 flags;
	__u64 offset;
	__u64 len;
	__u32 domain;
	__u8 bus;
	__u8 devfn;
	__u16 reserved;
	__u64 addr;
};

/**
 * struct weft_import_store - copy a small message into an import
 * @to: an address in the import
 * @from: one in the process
 * @len: up to WEFT_EAGER_MAX
 */
struct weft_import_store {
	__u64 to;
	__u64 from;
	__u64 len;
};

/**
 * struct weft_lane_open - count a direct lane against the node's max_lanes
 * @channel: a remote one, which then has a struct weft_lane until it ends
 * @reserved: zero
 * @ip: in, of a rail to prefer among the fastest, or zero.  Out, of a rail that
 *	reaches the peer.  As in struct weft_rail_info
 * @peer_ip: where the peer listens for the lane, which @ip then reaches; zero
 *	if this side is to listen
 * @traffic_class: out; for the lane, or -1 for rdma_cm's default
 * @service_level: out; for the lane, or -1 for its path's own
 */
struct weft_lane_open {
	__u32 channel;
	__u32 reserved;
	__u8 ip[16];
	__u8 peer_ip[16];
	__s32 traffic_class;
	__s32 service_level;
};

/* Have the peer's kernel break its end of the lane. */
#define WEFT_LANE_TELL_PEER (1U << 0)

/**
 * struct weft_lane_close - repeat what a lane has not delivered, and stop
 *	counting it.  After ENOMEM its records must stay for another call
 * @channel: a remote one; it need not have a lane
 * @flags: WEFT_LANE_TELL_PEER
 */
struct weft_lane_close {
	__u32 channel;
	__u32 flags;
};

/*
 * WEFT_IOC_ENTER is the doorbell, and takes these flags by value.  It runs
 * the submission ring, then refills the event ring and the inbox.  After
 * ENOMEM or ENOSPC the entry at the tail is still there to be tried again;
 * after any other error it has been dropped.
 */
/* Also do a step of the work that the context's worker would do. */
#define WEFT_ENTER_HELP (1U << 0)
/*
 * Alone, and in place of all that: poll the RDMA completion queues that the
 * context has used, and do the work that results.  Their interrupts are held
 * off for a moment, in case the call is repeated.
 */
#define WEFT_ENTER_POLL (1U << 1)
/* Alone: the caller is about to sleep, so hold them off no longer. */
#define WEFT_ENTER_END_POLL (1U << 2)

/* The library keeps those before WEFT_NR_USER_COUNTERS, in the mapped page. */
enum weft_counter_id {
	WEFT_C_LOCAL_MESSAGES_SENT,
	WEFT_C_LOCAL_BYTES_SENT,
	WEFT_C_LOCAL_MESSAGES_RECEIVED,
	WEFT_C_LOCAL_BYTES_RECEIVED,
	WEFT_C_RDMA_MESSAGES_SENT,
	WEFT_C_RDMA_BYTES_SENT,
	WEFT_C_RDMA_MESSAGES_RECEIVED,
	WEFT_C_RDMA_BYTES_RECEIVED,
	WEFT_C_UNEXPECTED_MESSAGES,
	WEFT_C_UNEXPECTED_BYTES,
	WEFT_C_SEND_STALLS,
	WEFT_C_RMA_OPERATIONS,
	WEFT_C_RMA_BYTES,
	WEFT_C_LANE_MESSAGES_SENT,
	WEFT_C_LANE_MESSAGES_RECEIVED,
	WEFT_C_COLL_OPERATIONS,
	WEFT_C_COLL_OFFLOADED,
	WEFT_C_LANE_MEDIUM_SENT,
	WEFT_C_LANE_MISSES,
	WEFT_C_LANE_INTERRUPTS,
	WEFT_NR_USER_COUNTERS = 32,

	WEFT_C_DOORBELLS = WEFT_NR_USER_COUNTERS,
	WEFT_C_LOOKAHEAD_HITS,
	WEFT_C_LOCAL_BYTES_COPIED,
	WEFT_C_RDMA_BYTES_COPIED,
	WEFT_C_RDMA_BYTES_DIRECT,
	WEFT_C_RDMA_BYTES_SAVED,
	WEFT_C_RDMA_SESSIONS,
	WEFT_C_RDMA_RECONNECTS,
	WEFT_C_RDMA_REFUSALS,
	WEFT_C_CACHE_HITS,
	WEFT_C_CACHE_MISSES,
	WEFT_C_CACHE_ENTRIES,
	WEFT_C_PINNED_BYTES,
	WEFT_C_RDMA_SEGMENTS,
	WEFT_C_RDMA_RETRIES,
	WEFT_C_RDMA_FAILOVERS,
	WEFT_C_DMABUF_BYTES_DIRECT,
	WEFT_C_DMABUF_BYTES_MAPPED,
	WEFT_C_DMABUF_BYTES_STAGED,
	WEFT_C_LANES_OPEN,
	WEFT_C_LANE_REPEATS,
	WEFT_C_URING_OPERATIONS,
	WEFT_C_RDMA_BUSY_CHANNELS,
	WEFT_C_RDMA_BUSY_POLLS,
	WEFT_C_RMA_LEASED,
	WEFT_C_RDMA_EARLY_CTS_SENT,
	WEFT_C_RDMA_EARLY_CTS_HITS,
	WEFT_C_RDMA_EARLY_CTS_CROSSED,
	WEFT_NR_COUNTERS = 96,
};

/**
 * struct weft_counters - by enum weft_counter_id
 * @value: the context's, or the whole node's if the file is not set up
 */
struct weft_counters {
	__u64 value[WEFT_NR_COUNTERS];
};

/**
 * struct weft_context_info - a context with endpoints; needs no set-up
 * @serial: in: give the first after this one.  Out: its own.  ENOENT follows
 *	the last of the caller's user, or of all with CAP_SYS_ADMIN
 * @endpoint: the id of its first endpoint
 * @pid: of its process, or 0 if the caller cannot see that
 * @uid: its user's
 * @endpoints: open in it
 * @reserved: unused
 * @command: its creator's name
 * @counters: its own
 */
struct weft_context_info {
	__u64 serial;
	__u64 endpoint;
	__u32 pid;
	__u32 uid;
	__u32 endpoints;
	__u32 reserved;
	char command[16];
	struct weft_counters counters;
};

#define WEFT_NODE_HAS_KEY (1U << 0)
/* The kernel has the io_uring commands that weft_uring.h needs. */
#define WEFT_NODE_HAS_URING (1U << 1)

/**
 * struct weft_node_info - the module's state and limits; needs no set-up
 * @abi: WEFT_ABI_VERSION
 * @flags: WEFT_NODE_*
 * @node: as in an address
 * @endpoints: open on the node
 * @max_endpoints: for each user
 * @cache_max_bytes: of cached pins, for each process
 * @cache_max_entries: cached pins, for each process
 * @port: where the node listens once it has a key
 * @max_lanes: on the node
 * @contexts: on the node, those that are closed and not yet freed among them
 * @unmatched_rail: the first entry of the parameter "rails" that names no RDMA
 *	port, nor an interface or a subnet with an address of one; or empty
 */
struct weft_node_info {
	__u32 abi;
	__u32 flags;
	__u64 node;
	__u32 endpoints;
	__u32 max_endpoints;
	__u64 cache_max_bytes;
	__u32 cache_max_entries;
	__u32 port;
	__u32 max_lanes;
	__u32 contexts;
	char unmatched_rail[WEFT_RAIL_ENTRY_MAX];
};

#define WEFT_RAIL_UP (1U << 0)
#define WEFT_RAIL_LISTENING (1U << 1)
/* A rail of at least twice its speed is up. */
#define WEFT_RAIL_STANDBY (1U << 2)
/* The parameter "rails" leaves it out. */
#define WEFT_RAIL_EXCLUDED (1U << 3)
/* The node has its limit of rails without this one. */
#define WEFT_RAIL_SURPLUS (1U << 4)
/* Its device is software, or is behind bounce buffers. */
#define WEFT_RAIL_COPIES (1U << 5)

/* Ask rdma_cm for the class and the level that a RoCE port has by default. */
#define WEFT_RAIL_QUERY_QOS (1U << 0)

/**
 * struct weft_rail_info - one port of an RDMA device; needs no set-up
 * @index: in; counts from 0, and ENOENT follows the last
 * @flags: WEFT_RAIL_*
 * @device: its name
 * @transport: "RoCE", "iWARP" or "InfiniBand"
 * @ip: as an IPv6 address, IPv4 being mapped; zero if it has none
 * @pci: the PCI address of its hardware, or empty
 * @numa_node: of its hardware, or -1 if that is unknown
 * @port: of the device, from 1
 * @connections: queue pairs in use
 * @bytes_sent: frames and RDMA payload
 * @bytes_received: frames and RDMA payload
 * @failovers: connections lost, whose traffic another rail took over
 * @interface: the one that has @ip, or empty
 * @query: in; WEFT_RAIL_QUERY_*
 * @speed: in Mb/s, when it was last up; 0 if that is unknown
 * @traffic_class: of the connections that it dials; -1 if left to the fabric
 * @service_level: likewise
 */
struct weft_rail_info {
	__u32 index;
	__u32 flags;
	char device[64];
	char transport[16];
	__u8 ip[16];
	char pci[20];
	__s32 numa_node;
	__u32 port;
	__u32 connections;
	__u64 bytes_sent;
	__u64 bytes_received;
	__u64 failovers;
	char interface[16];
	__u32 query;
	__u32 speed;
	__s32 traffic_class;
	__s32 service_level;
};

/**
 * struct weft_unusable_info - an RDMA device that weft cannot use; needs no
 *	set-up
 * @index: in; from 0, and ENOENT past the last
 * @reserved: unused
 * @device: its name
 * @reason: in words, about "it"
 */
struct weft_unusable_info {
	__u32 index;
	__u32 reserved;
	char device[64];
	char reason[96];
};

/* Send a full-size packet. */
#define WEFT_PROBE_LONG_OUT (1U << 0)
/* Ask for a full-size answer. */
#define WEFT_PROBE_LONG_BACK (1U << 1)

/**
 * struct weft_path_probe - try one packet on a rail; needs no set-up
 * @rail: in; as the index of struct weft_rail_info
 * @flags: in; WEFT_PROBE_*
 * @port: in; where the other node listens
 * @nr_ips: in @ips
 * @own: out; which of the given @ips this node has too, as a bit mask
 * @status: out; 0 if the packet was answered.  EMSGSIZE if it was not, though
 *	the node was reached; EHOSTUNREACH if this rail would dial none of @ips;
 *	or else ETIMEDOUT, EKEYREJECTED or EPROTO.  All are negative
 * @dialed: out; the one of @ips that the rail chose
 * @ips: in, the node's addresses; out, all at which it says that it listens
 *
 * Addresses are as in struct weft_rail_info.  The call waits for up to 10 s.
 */
struct weft_path_probe {
	__u32 rail;
	__u32 flags;
	__u16 port;
	__u16 nr_ips;
	__u32 own;
	__s32 status;
	__u8 dialed[16];
	__u8 ips[16][16];
};

/**
 * struct weft_key - load the cluster key; needs CAP_NET_ADMIN and no set-up
 * @key: the same on every node
 */
struct weft_key {
	__u8 key[WEFT_KEY_SIZE];
};

#define WEFT_IOC_TYPE 0xD7

#define WEFT_IOC_ENTER _IO(WEFT_IOC_TYPE, 0)
#define WEFT_IOC_SETUP _IOW(WEFT_IOC_TYPE, 1, struct weft_setup)
#define WEFT_IOC_ENDPOINT_OPEN \
	_IOWR(WEFT_IOC_TYPE, 2, struct weft_endpoint_open)
/*
 * Takes the endpoint's id.  Each of its channels reports WEFT_EVENT_GONE.
 * Closing the last endpoint deregisters the context's regions.
 */
#define WEFT_IOC_ENDPOINT_CLOSE _IOW(WEFT_IOC_TYPE, 3, __u64)
#define WEFT_IOC_CONNECT _IOWR(WEFT_IOC_TYPE, 4, struct weft_connect)
#define WEFT_IOC_CHANNEL_INFO _IOWR(WEFT_IOC_TYPE, 5, struct weft_channel_info)
#define WEFT_IOC_COUNTERS _IOR(WEFT_IOC_TYPE, 6, struct weft_counters)
#define WEFT_IOC_NODE_INFO _IOR(WEFT_IOC_TYPE, 7, struct weft_node_info)
#define WEFT_IOC_RAIL_INFO _IOWR(WEFT_IOC_TYPE, 8, struct weft_rail_info)
#define WEFT_IOC_SET_KEY _IOW(WEFT_IOC_TYPE, 9, struct weft_key)
#define WEFT_IOC_CONTEXT_INFO _IOWR(WEFT_IOC_TYPE, 10, struct weft_context_info)
#define WEFT_IOC_LANE_OPEN _IOWR(WEFT_IOC_TYPE, 11, struct weft_lane_open)
/*
 * Makes the calling thread the context's worker, which moves its data.  Returns
 * once the context is shut down.
 */
#define WEFT_IOC_WORK _IO(WEFT_IOC_TYPE, 12)
/* Ends all that the context has, as closing the file would. */
#define WEFT_IOC_SHUTDOWN _IO(WEFT_IOC_TYPE, 13)
#define WEFT_IOC_PATH_PROBE _IOWR(WEFT_IOC_TYPE, 15, struct weft_path_probe)
#define WEFT_IOC_REGISTER _IOWR(WEFT_IOC_TYPE, 16, struct weft_register)
/* Takes the key, and returns when no peer touches the memory. */
#define WEFT_IOC_DEREGISTER _IOW(WEFT_IOC_TYPE, 17, __u64)
#define WEFT_IOC_REGION_INFO _IOWR(WEFT_IOC_TYPE, 18, struct weft_region_info)
/*
 * If the CPU cannot map it: ENODEV without a NIC for loopback, EXDEV if each
 * is down or refused, ENOPKG if this kernel would pin it for any of them.
 */
#define WEFT_IOC_IMPORT _IOWR(WEFT_IOC_TYPE, 19, struct weft_import_dmabuf)
/*
 * Takes the import's address, and returns when nothing touches the memory.
 * After EINTR no new use begins, and the call must be made again.
 */
#define WEFT_IOC_RELEASE _IOW(WEFT_IOC_TYPE, 20, __u64)
#define WEFT_IOC_STORE _IOW(WEFT_IOC_TYPE, 21, struct weft_import_store)
/* Brings writable memory into the cache of pins, as far as that has room. */
#define WEFT_IOC_PIN _IOW(WEFT_IOC_TYPE, 22, struct weft_buffer)
#define WEFT_IOC_SHMEM_CREATE _IOWR(WEFT_IOC_TYPE, 23, struct weft_shmem_create)
#define WEFT_IOC_SHMEM_OPEN _IOW(WEFT_IOC_TYPE, 24, struct weft_shmem_open)
/* Takes the key.  The memory lasts while it is open or mapped. */
#define WEFT_IOC_SHMEM_WITHDRAW _IOW(WEFT_IOC_TYPE, 25, __u64)
#define WEFT_IOC_UNUSABLE_INFO \
	_IOWR(WEFT_IOC_TYPE, 26, struct weft_unusable_info)
#define WEFT_IOC_LANE_CLOSE _IOW(WEFT_IOC_TYPE, 27, struct weft_lane_close)

#endif /* _UAPI_WEFT_H */
