# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RMA_TESTS := $(addprefix build/selftests/rma/,lease put_get_atomic regions)

GUEST_TESTS += $(RMA_TESTS)
$(RMA_TESTS): build/selftests/rma/%: build/obj/selftests/rma/%.o \
	$(call objs,selftests/rma/target.c $(wildcard selftests/harness/*.c)) \
	$(LIBWEFT)
build/selftests/rma/lease: build/obj/selftests/rdma/fabric.o
