# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The plug-in has a folder to itself, which weft env puts on the loader's path.

NCCL_PLUGIN := build/lib/weft/nccl/libnccl-net-weft.so
RCCL_PLUGIN := build/lib/weft/nccl/librccl-net-weft.so
NCCL_SOURCES := $(wildcard lib/nccl/*.c)

LIBRARIES += $(NCCL_PLUGIN)
ALL += $(RCCL_PLUGIN)
$(NCCL_PLUGIN): $(call objs,$(NCCL_SOURCES)) $(LIBWEFT)
# NCCL unloads a plug-in while threads that must call it at their exit live on.
$(NCCL_PLUGIN): private LDFLAGS += -Wl,-z,nodelete
build/obj/lib/nccl/%.o: WEFT_CFLAGS += -fvisibility=hidden -fno-plt

$(RCCL_PLUGIN): | $(NCCL_PLUGIN)
	$(call say,LN) ln -sf $(notdir $(NCCL_PLUGIN)) $@
