# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

PROVIDER := build/lib/libweft-fi.so
PROVIDER_SOURCES := $(wildcard lib/ofi/*.c)

LIBRARIES += $(PROVIDER)
$(PROVIDER): $(call objs,$(PROVIDER_SOURCES)) $(LIBWEFT)
# libfabric unloads providers at exit, when a progress thread may still run.
$(PROVIDER): private LDLIBS += -lfabric -Wl,-z,nodelete
build/obj/lib/ofi/%.o: WEFT_CFLAGS += -fvisibility=hidden -fno-plt
