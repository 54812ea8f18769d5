# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RMA_TESTS := $(addprefix build/selftests/rma/,lease list_property lists \
	put_get_atomic regions)

GUEST_TESTS += $(RMA_TESTS)
$(RMA_TESTS): build/selftests/rma/%: build/obj/selftests/rma/%.o \
	$(call objs,selftests/rma/target.c $(wildcard selftests/harness/*.c)) \
	$(LIBWEFT)
build/selftests/rma/lease: build/obj/selftests/rdma/fabric.o

LIST_TESTS := build/selftests/rma/list_property build/selftests/rma/lists
$(LIST_TESTS): $(call objs,selftests/rdma/fabric.c selftests/mem/device.c)
build/selftests/rma/list_property: build/obj/selftests/rma/layout.o
FULL_TESTS_rails += build/selftests/rma/list_property
FULL_TESTS_strict += $(LIST_TESTS)
