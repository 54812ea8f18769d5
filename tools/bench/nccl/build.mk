# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NCCL_PROBES := build/bench/nccl_cost build/bench/nccl_probe
TEST_PROGRAMS += $(NCCL_PROBES)
run-bench: $(NCCL_PROBES)

$(NCCL_PROBES): build/bench/nccl_%: build/obj/tools/bench/nccl/%.o \
	$(NCCL_RING_SUPPORT)
$(NCCL_PROBES): private LDFLAGS += $(NCCL_RPATH)
