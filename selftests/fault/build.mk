# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

FAULT_TESTS := $(addprefix build/selftests/fault/,absent_pages bad_buffers \
	bounded_work failed_allocations job_control kill_during_copy peer_exit \
	stuck_fault)
$(FAULT_TESTS): build/%: build/obj/%.o $(call objs,selftests/rma/target.c \
	selftests/rdma/fabric.c) $(TEST_SUPPORT)
build/selftests/fault/stuck_fault: $(call objs,selftests/fault/stuck_memory.c)

GUEST_TESTS += $(FAULT_TESTS)

FULL_TESTS += build/selftests/fault/reconnect_flood
build/selftests/fault/reconnect_flood: \
	$(call objs,selftests/fault/reconnect_flood.c) $(TEST_SUPPORT)
build/selftests/fault/reconnect_flood: private LDLIBS += -luring

# make soak [FAULTS=1000] [SEED=N] [KERNEL=6.12] [FABRIC=roce]
#	[CLUSTER='further options for tools/vm/run']
TEST_PROGRAMS += build/selftests/fault/soak
build/selftests/fault/soak: $(TEST_SUPPORT) \
	$(call objs,$(addprefix selftests/fault/,soak.c soak_ring.c stuck_memory.c))

.PHONY: soak
soak: FAULTS ?= 1000
soak: setup build/selftests/fault/soak
	$(Q)tools/vm/run --nodes 3 --kernel $(or $(KERNEL),6.12) \
		--fabric $(or $(FABRIC),roce) $(CLUSTER) \
		--timeout $$((300 + 5 * $(FAULTS))) -- \
		env WEFT_SOAK_FAULTS=$(FAULTS) $(SEED:%=WEFT_TEST_SEED=%) \
		build/selftests/fault/soak
