# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# What a guest test links with; see harness/test.h.
TEST_SUPPORT := $(call objs,$(wildcard selftests/harness/*.c)) $(LIBWEFT)

# The library on the model of the module; see native/model/model.h. A native
# test links $(call san-objs,...) of these, and a benchmark $(LIBWEFT_MODEL).
MODEL_SOURCES := $(filter-out lib/dev/sys.c lib/dev/host.c lib/link/verbs% \
		lib/mem/%,$(LIBWEFT_SOURCES)) \
	$(wildcard selftests/native/model/*.c) driver/core/match.c
LIBWEFT_MODEL := build/lib/libweft-model.so.1
