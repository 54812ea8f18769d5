# SPDX-License-Identifier: GPL-2.0

obj-m := weft.o

weft-y += $(addprefix driver/, ioctl.o main.o mmap.o)
weft-y += $(addprefix driver/core/, channel.o context.o counters.o endpoint.o \
	event.o inbox.o lookahead.o match.o node.o region.o rma.o rma_list.o \
	service.o shmem.o sqpoll.o submit.o tx_queue.o worker.o xfer.o)
weft-y += $(addprefix driver/local/, bulk.o copy.o shared_copy.o \
	transport.o xfer.o)
weft-y += $(addprefix driver/mem/, access.o attach.o buffer.o buffer_list.o \
	cache.o copy.o fence.o import.o import_work.o mem.o nic.o nic_copy.o \
	pin_lease.o pin_map.o reclaim.o slice.o span.o vmap.o window.o)
weft-y += $(addprefix driver/rdma/, debugfs.o transport.o)
weft-y += $(addprefix driver/rdma/session/, conn.o credit.o data_conn.o \
	handshake.o keepalive.o lease_conn.o locate.o lookup.o mtu.o packet.o \
	path.o probe.o receive.o replay_queue.o route.o session.o user.o \
	wire.o)
weft-y += $(addprefix driver/rdma/verbs/, address.o cq.o device.o \
	dma_gather.o dma_seg.o loopback.o mr.o mr_pool.o place.o qos.o qp.o \
	rail.o rail_filter.o rq.o scan.o sq.o unusable.o)
weft-y += $(addprefix driver/rdma/xfer/, busy_poll.o chan.o closed.o \
	compress.o cts.o early_recv.o early_send.o extents.o lane.o \
	lane_quota.o lease.o lease_cache.o lease_grant.o lease_io.o rma.o \
	rndv_conn.o rndv_queue.o rndv_recv.o rndv_send.o status.o stripe.o \
	write.o)

# For the kernel's tracing headers, which include driver/core/trace.h again.
ccflags-y += -I$(src)

# OFED replaces the kernel's RDMA core with one whose structures and symbol
# versions differ. OFED_DIR has its headers and Module.symvers, and is found if
# this kernel would load such a core. OFED_SYSROOT is where to look.
ifeq ($(origin OFED_DIR),undefined)
ofed-core := $(firstword $(shell find -L $(addprefix \
	$(OFED_SYSROOT)/lib/modules/$(KERNELRELEASE)/,updates extra weak-updates) \
	-name 'ib_core.ko*' 2>/dev/null))
ifneq ($(ofed-core),)
ofed-places := $(foreach place, \
	$(UTS_MACHINE)/$(KERNELRELEASE) $(KERNELRELEASE) default, \
	$(addprefix $(OFED_SYSROOT)/usr/src/ofa_kernel,-dkms/$(place) /$(place)))
OFED_DIR := $(patsubst %/Module.symvers,%,$(firstword \
	$(wildcard $(ofed-places:=/Module.symvers))))
ifeq ($(OFED_DIR),)
$(error $(ofed-core) replaces the kernel's RDMA core, but its headers are not in \
	/usr/src/ofa_kernel: install them, or set OFED_DIR to their folder)
endif
endif
endif
ifneq ($(OFED_DIR),)
ifeq ($(wildcard $(OFED_DIR)/Module.symvers),)
$(error OFED_DIR is $(OFED_DIR), which has no Module.symvers)
endif
KBUILD_EXTRA_SYMBOLS += $(OFED_DIR)/Module.symvers
LINUXINCLUDE := -I$(OFED_DIR)/include -I$(OFED_DIR)/include/uapi $(LINUXINCLUDE)
ccflags-y += $(addprefix -include ,$(wildcard \
	$(OFED_DIR)/include/linux/compat-2.6.h))
endif

# Distributions backport, so driver/compat.h and driver/backports.h ask the
# headers, not the version. $(call probe,MACRO,HEADERS,PATTERN) defines MACRO if
# one of the headers matches.
header-tree = $(or $(and $(filter rdma/%,$(1)),$(OFED_DIR)),$(srctree))
probe = $(shell grep -qsPzo '$(3)' \
	$(addprefix $(call header-tree,$(2))/include/,$(2)) && echo -D$(1))

ccflags-y += -include $(src)/driver/backports.h
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)

uring := $(and $(CONFIG_IO_URING),$(call probe,WEFT_HAVE_URING,linux/io_uring.h linux/io_uring/cmd.h,io_uring_cmd_import_fixed))
ccflags-y += $(uring)
weft-y += $(if $(uring),driver/uring.o driver/uring_cmd.o)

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
ccflags-y += $(call probe,WEFT_HAVE_SHMEM_VMA_FLAGS,linux/shmem_fs.h,shmem_file_setup[^;]*vma_flags_t)
ccflags-y += $(call probe,WEFT_HAVE_SHRINKER_NAME,linux/shrinker.h,register_shrinker[^;]*fmt)

ccflags-y += $(call probe,WEFT_HAVE_RB_FIND,linux/rbtree.h,rb_find_add)
ccflags-y += $(call probe,WEFT_HAVE_FIND_NTH_BIT,linux/find.h,find_nth_bit)
ccflags-y += $(call probe,WEFT_HAVE_USLEEP_STATE,linux/delay.h,usleep_range_state)
ccflags-y += $(call probe,WEFT_HAVE_VMA_LOOKUP,linux/mm.h,vma_lookup)
ccflags-y += $(call probe,WEFT_HAVE_MOVABLE_PAGE,linux/mm.h linux/mmzone.h,is_zone_movable_page)
ccflags-y += $(call probe,WEFT_HAVE_ALLOC_LRU,linux/slab.h,kmem_cache_alloc_lru)
ccflags-y += $(call probe,WEFT_HAVE_FOLIOS,linux/memcontrol.h,folio_memcg)
ccflags-y += $(call probe,WEFT_HAVE_FAULT_IN,linux/pagemap.h,fault_in_safe_writeable)
ccflags-y += $(call probe,WEFT_HAVE_NOFAULT,linux/mm.h linux/mm_types.h,FOLL_NOFAULT)
ccflags-y += $(call probe,WEFT_HAVE_RESV_USAGE,linux/dma-resv.h,enum dma_resv_usage)
ccflags-y += $(call probe,WEFT_HAVE_RESV_RCU,linux/dma-resv.h,bool dma_resv_test_signaled_rcu)
ccflags-y += $(call probe,WEFT_HAVE_IOSYS_MAP,linux/dma-buf.h,struct iosys_map)
ccflags-y += $(call probe,WEFT_HAVE_DMA_BUF_MAP,linux/dma-buf.h,struct dma_buf_map )
ccflags-y += $(call probe,WEFT_HAVE_IB_SGTABLE,rdma/ib_verbs.h,ib_dma_map_sgtable_attrs)
ccflags-y += $(call probe,WEFT_HAVE_SG_SEGMENT,linux/scatterlist.h,sg_alloc_table_from_pages_segment)
ccflags-y += $(call probe,WEFT_HAVE_HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup)
ccflags-y += $(call probe,WEFT_HAVE_RNR_TIMER,rdma/rdma_cm.h,rdma_set_min_rnr_timer)
