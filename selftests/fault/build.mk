# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

FAULT_TESTS := $(addprefix build/selftests/fault/,absent_pages bounded_work \
	job_control stuck_fault)
$(FAULT_TESTS): build/%: build/obj/%.o $(call objs,selftests/rma/target.c \
	selftests/rdma/fabric.c) $(TEST_SUPPORT)
build/selftests/fault/stuck_fault: $(call objs,selftests/fault/stuck_memory.c)

GUEST_TESTS += $(FAULT_TESTS)

FULL_TESTS += build/selftests/fault/reconnect_flood
build/selftests/fault/reconnect_flood: \
	$(call objs,selftests/fault/reconnect_flood.c) $(TEST_SUPPORT)
build/selftests/fault/reconnect_flood: private LDLIBS += -luring
