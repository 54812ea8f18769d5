# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MEM_TESTS := $(addprefix build/selftests/mem/,dmabuf footprint gpu gpu_rails \
	kinds moving offline pin_cache pin_eviction plain reclaim remapped_pages \
	routing shmem stuck_dmabuf)
$(MEM_TESTS): build/%: build/obj/%.o $(TEST_SUPPORT) $(call objs, \
	selftests/mem/device.c selftests/rma/target.c selftests/rdma/fabric.c)
build/selftests/mem/gpu build/selftests/mem/gpu_rails: \
	$(call objs,selftests/mem/batch.c)
build/selftests/mem/gpu build/selftests/mem/moving: private LDLIBS += -luring

GUEST_TESTS += $(addprefix build/selftests/mem/,dmabuf footprint moving \
	pin_cache pin_eviction plain reclaim remapped_pages shmem stuck_dmabuf)
TESTS_hbm += build/selftests/mem/kinds build/selftests/mem/offline \
	selftests/mem/tools.sh
CLUSTER_gpu := --nic mlx5 --dma iommu --rails 2
TESTS_gpu += build/selftests/mem/gpu build/selftests/mem/gpu_rails
TIMEOUT_gpu := 300
TIMEOUT_gpu_rails := 300
TESTS_pcie += build/selftests/mem/routing
