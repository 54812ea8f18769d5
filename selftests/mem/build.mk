# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MEM_TESTS := $(addprefix build/selftests/mem/,dmabuf footprint kinds moving \
	offline pin_cache pin_eviction plain reclaim remapped_pages routing \
	shmem stuck_dmabuf)
$(MEM_TESTS): build/%: build/obj/%.o $(TEST_SUPPORT) $(call objs, \
	selftests/mem/device.c selftests/rma/target.c selftests/rdma/fabric.c)
build/selftests/mem/moving: private LDLIBS += -luring

GUEST_TESTS += $(addprefix build/selftests/mem/,dmabuf footprint moving \
	pin_cache pin_eviction plain reclaim remapped_pages shmem stuck_dmabuf)
TESTS_hbm += build/selftests/mem/kinds build/selftests/mem/offline \
	selftests/mem/tools.sh
TESTS_pcie += build/selftests/mem/routing
