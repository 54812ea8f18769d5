# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NCCL_TEST_OUT := build/selftests/nccl
NCCL_RING_SOURCES := $(addprefix selftests/nccl/,channel.c client.c ring.c)
NCCL_HARNESS := $(call objs,$(wildcard selftests/harness/*.c) \
	selftests/mem/device.c)

# On the model, the plug-in's objects are linked in with the library's.
NCCL_MODEL_SOURCES = $(NCCL_SOURCES) $(MODEL_SOURCES) lib/mem/buffer.c \
	$(NCCL_RING_SOURCES)
NCCL_MODEL_TESTS := $(addprefix $(NCCL_TEST_OUT)/,contract devices model_rings)

NATIVE_TESTS += $(NCCL_MODEL_TESTS) $(NCCL_TEST_OUT)/model_rings-tsan
$(NCCL_MODEL_TESTS): build/%: build/san/%.o $(NCCL_HARNESS) \
	$(call san-objs,$(NCCL_MODEL_SOURCES))
$(NCCL_TEST_OUT)/devices: private LDFLAGS += -Wl,--wrap=weft_rail_list
$(NCCL_TEST_OUT)/model_rings-tsan: $(NCCL_HARNESS) $(patsubst \
	%.c,build/tsan/%.o,$(NCCL_MODEL_SOURCES) selftests/nccl/model_rings.c)
$(NCCL_TEST_OUT)/model_rings-tsan: private LDFLAGS += -fsanitize=thread

# What a program needs to run ranks in guests
NCCL_RING_SUPPORT := $(call objs,$(NCCL_RING_SOURCES) selftests/nccl/cluster.c \
	selftests/rdma/fabric.c) $(NCCL_HARNESS) $(NCCL_PLUGIN) $(LIBWEFT)
NCCL_RPATH := -Wl,-rpath,'$$ORIGIN/../lib/weft/nccl:$$ORIGIN/../../lib/weft/nccl'

NCCL_GUEST_TESTS := $(addprefix $(NCCL_TEST_OUT)/,gpu_rings rings)
TESTS_rails += $(NCCL_TEST_OUT)/rings
FULL_TESTS_gpu += $(NCCL_TEST_OUT)/rings
TESTS_gpu += $(NCCL_TEST_OUT)/gpu_rings
$(NCCL_GUEST_TESTS): build/%: build/obj/%.o $(NCCL_RING_SUPPORT)
$(NCCL_GUEST_TESTS): private LDFLAGS += $(NCCL_RPATH)
TIMEOUT_rings := 240
TIMEOUT_gpu_rings := 300

build/selftests/fault/soak: $(NCCL_RING_SUPPORT)
build/selftests/fault/soak: private LDFLAGS += $(NCCL_RPATH)

NATIVE_TESTS += selftests/nccl/select.sh
FULL_TESTS_rails += selftests/nccl/refusals.sh
TEST_PROGRAMS += $(NCCL_TEST_OUT)/load
$(NCCL_TEST_OUT)/load: build/obj/selftests/nccl/load.o
