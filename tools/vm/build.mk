# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

VM_PROGRAMS := build/vm/rsh build/vm/rshd
TEST_PROGRAMS += $(VM_PROGRAMS)
$(VM_PROGRAMS): build/vm/%: $(call objs,tools/vm/rsh/%.c tools/vm/rsh/frame.c)

# The guests' image for KERNEL; the stem is the fabric.
ifdef KERNEL
VM_MODULE := build/kernel/$(KERNEL)/weft.ko
# The exporter imitates GPUs' drivers by interfaces that 5.10 lacks.
ifneq ($(KERNEL),5.10)
VM_MODULE += build/kernel/$(KERNEL)-exporter/weft_exporter.ko
endif

build/vm/$(KERNEL)-%.cpio: tools/vm/image $(wildcard tools/vm/guest/*) \
		$(VM_PROGRAMS) $(VM_MODULE)
	$(call say,IMAGE) tools/vm/image $(KERNEL) $* $@ $(VM_MODULE)

# The strict device, which is rxe with the files of selftests/harness/strict
STRICT_SOURCES := $(wildcard selftests/harness/strict/*) \
	selftests/harness/exporter/exporter.h
STRICT_MODULE := build/kernel/$(KERNEL)-strict/rdma_rxe.ko

build/vm/$(KERNEL)-strict.cpio: $(STRICT_MODULE)
$(STRICT_MODULE): $(STRICT_SOURCES) $(wildcard $(KDIR)/Module.symvers)
	$(call say,KBUILD) extras=$$(tools/vm/kernel extras) && \
		cp -sf "$$extras"/drivers/infiniband/sw/rxe/* \
			$(abspath $(STRICT_SOURCES)) $(@D)
	$(Q)$(MAKE) $(if $(Q),-s) -C '$(KDIR)' M=$(abspath $(@D)) modules
	$(Q)touch $@
endif
