# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

weft-y += $(addprefix driver/, ioctl.o main.o mmap.o uring.o \
	uring_cmd.o)
weft-y += $(addprefix driver/core/, channel.o context.o counters.o \
	endpoint.o event.o inbox.o lookahead.o match.o node.o region.o rma.o \
	shmem.o sqpoll.o submit.o tx_queue.o worker.o xfer.o)
weft-y += $(addprefix driver/local/, bulk.o copy.o shared_copy.o \
	transport.o xfer.o)
weft-y += $(addprefix driver/mem/, attach.o buffer.o cache.o copy.o \
	fence.o import.o import_work.o mem.o reclaim.o vmap.o window.o)
weft-y += $(addprefix driver/rdma/, debugfs.o transport.o)
weft-y += $(addprefix driver/rdma/session/, conn.o handshake.o \
	keepalive.o mtu.o packet.o path.o probe.o replay_queue.o route.o \
	session.o user.o wire.o)
weft-y += $(addprefix driver/rdma/verbs/, address.o cq.o device.o \
	dma_seg.o mr.o place.o qos.o qp.o rail.o rail_filter.o scan.o \
	srq.o)
weft-y += $(addprefix driver/rdma/xfer/, chan.o closed.o compress.o \
	lane.o rma.o rndv_inline.o rndv_queue.o rndv_recv.o rndv_send.o \
	status.o stripe.o)

# For the kernel's tracing headers, which include driver/core/trace.h again.
ccflags-y += -I$(src)

# Distributions backport, so driver/compat.h asks the headers, not the version.
# $(call probe,MACRO,HEADER,PATTERN) defines MACRO if the header matches.
probe = $(shell grep -qsPzo '$(3)' $(srctree)/include/$(2) && echo -D$(1))

ccflags-y += $(call probe,WEFT_HAVE_VM_FLAGS_SET,linux/mm.h,void vm_flags_set)
ccflags-y += $(call probe,WEFT_HAVE_GUP_VMAS,linux/mm.h,long pin_user_pages_remote[^;]*vmas)
ccflags-y += $(call probe,WEFT_HAVE_VMAP_UNLOCKED,linux/dma-buf.h,dma_buf_vmap_unlocked)
ccflags-y += $(call probe,WEFT_HAVE_SHRINKER_ALLOC,linux/shrinker.h,shrinker_alloc)
ccflags-y += $(call probe,WEFT_HAVE_LRU_ADD_OBJ,linux/list_lru.h,list_lru_add_obj)
ccflags-y += $(call probe,WEFT_HAVE_LRU_WALK_LOCK,linux/list_lru.h,list_lru_walk_cb[^;]*spinlock_t)
ccflags-y += $(call probe,WEFT_HAVE_URING_CANCEL,linux/io_uring/cmd.h,mark_cancelable)
ccflags-y += $(call probe,WEFT_HAVE_MOVE_NOTIFY,linux/dma-buf.h,\*move_notify)
ccflags-y += $(call probe,WEFT_HAVE_BLAKE2S_OUT_FIRST,crypto/blake2s.h,void blake2s.u8 .out)
ccflags-y += $(call probe,WEFT_HAVE_URING_DONE32,linux/io_uring/cmd.h,io_uring_cmd_done32)
ccflags-y += $(call probe,WEFT_HAVE_URING_IMPORT_FLAGS,linux/io_uring/cmd.h,int io_uring_cmd_import_fixed[^;_]*iov_iter[^;]*issue_flags)
