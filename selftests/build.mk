# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# What a guest test links with; see support/test.h.
TEST_SUPPORT := $(call objs,$(wildcard selftests/support/*.c)) $(LIBWEFT)

# The library on the model of the module; see native/model/model.h. A native
# test links $(call san-objs,...) of these, and a benchmark $(LIBWEFT_MODEL).
MODEL_SOURCES := $(filter-out lib/core/sys.c lib/link/verbs.c lib/mem/%, \
		$(LIBWEFT_SOURCES)) \
	$(wildcard selftests/native/model/*.c) driver/core/match.c
LIBWEFT_MODEL := build/lib/libweft-model.so.1

SELFTESTS := $(addprefix build/selftests/,sizes flags match peek multi \
	lookahead share wait threads access pages faults death flood \
	arguments ioctl garbage counts memory cache caps limits nomem \
	scribble module kills uring poller huge)
$(SELFTESTS): build/%: build/obj/%.o $(TEST_SUPPORT)

SLOW_SELFTESTS := build/selftests/huge
GUEST_TESTS += $(filter-out $(SLOW_SELFTESTS),$(SELFTESTS))
FULL_TESTS += $(SLOW_SELFTESTS)

TIMEOUT_huge := 2400
build/selftests/uring: private LDLIBS += -luring
