/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls that give an endpoint a name, and find it by that.  Each user id
 * has names of its own.  Beside the errors of weft.h, they have these:
 *
 * EADDRINUSE	 another endpoint of the user has the name
 * EISCONN	 the endpoint has a name already
 * ESRCH	 no endpoint of that user has the name
 * EAGAIN	 this attempt has not reached the host, but another may
 */
#ifndef _UAPI_WEFT_SERVICE_H
#define _UAPI_WEFT_SERVICE_H

#include "weft.h"

/* A name ends in a zero. */
#define WEFT_NAME_SIZE 128
#define WEFT_LOOKUP_IPS 16
/* As an owner: the caller's effective user id, even if that is not mapped. */
#define WEFT_OWNER_SELF 0xffffffffU

/**
 * struct weft_listen - give an endpoint a name, until it closes
 * @endpoint: the id of one of the context's endpoints
 * @name: or empty, to take the endpoint's name away
 */
struct weft_listen {
	__u64 endpoint;
	char name[WEFT_NAME_SIZE];
};

/**
 * struct weft_lookup - one attempt to get a named endpoint's address; needs no
 *	set-up
 * @name: not empty
 * @owner: the user whose name it is, or WEFT_OWNER_SELF.  Another user's
 *	endpoint must have WEFT_ENDPOINT_ANY_USER
 * @timeout_ms: the longest to wait for another node
 * @attempt: counts those before, so that each tries another rail and address
 * @nr_ips: in @ips; 0 for this node
 * @ips: of the node, as in struct weft_rail_info
 * @address: out
 */
struct weft_lookup {
	char name[WEFT_NAME_SIZE];
	__u32 owner;
	__u32 timeout_ms;
	__u32 attempt;
	__u32 nr_ips;
	__u8 ips[WEFT_LOOKUP_IPS][16];
	struct weft_address address;
};

/*
 * The tag of an eager record in WEFT_SPACE_STREAM whose payload is its sender's
 * struct weft_address.  A library sends one to a service that it has found.
 */
#define WEFT_TAG_INTRODUCTION 0

#define WEFT_IOC_LISTEN _IOW(WEFT_IOC_TYPE, 32, struct weft_listen)
#define WEFT_IOC_LOOKUP _IOWR(WEFT_IOC_TYPE, 33, struct weft_lookup)

#endif /* _UAPI_WEFT_SERVICE_H */
