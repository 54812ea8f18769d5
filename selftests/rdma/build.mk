# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RDMA_TESTS := $(addprefix build/selftests/rdma/,recovery refusal)
$(RDMA_TESTS): build/%: $(call objs,%.c selftests/rdma/fabric.c) $(TEST_SUPPORT)
GUEST_TESTS += $(RDMA_TESTS)
