# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RDMA_SUPPORT := $(call objs,selftests/rdma/fabric.c selftests/rdma/outlast.c) \
	$(TEST_SUPPORT)
RDMA_TESTS := $(addprefix build/selftests/rdma/,compress failover rails \
	recovery refusal)
$(RDMA_TESTS): build/%: build/obj/%.o $(RDMA_SUPPORT)
TEST_PROGRAMS += $(RDMA_TESTS)

GUEST_TESTS += $(addprefix build/selftests/rdma/,recovery refusal)
