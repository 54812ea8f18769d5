# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MEM_TESTS := $(addprefix build/selftests/mem/,dmabuf kinds plain routing)
$(MEM_TESTS): build/%: build/obj/%.o $(TEST_SUPPORT) $(call objs, \
	selftests/mem/device.c selftests/rma/target.c selftests/rdma/fabric.c)

GUEST_TESTS += $(addprefix build/selftests/mem/,dmabuf plain)
TESTS_hbm += build/selftests/mem/kinds selftests/mem/tools.sh
TESTS_pcie += build/selftests/mem/routing
