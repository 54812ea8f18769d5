# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make soak [FAULTS=1000] [SEED=N] [KERNEL=6.12] [FABRIC=roce]

TEST_PROGRAMS += build/selftests/soak/soak
build/selftests/soak/soak: $(call objs,selftests/soak/soak.c) $(TEST_SUPPORT)

.PHONY: soak
soak: FAULTS ?= 1000
soak: setup build/selftests/soak/soak
	$(Q)tools/vm/run --nodes 2 --kernel $(or $(KERNEL),6.12) \
		--fabric $(or $(FABRIC),roce) \
		--timeout $$((300 + 5 * $(FAULTS))) -- \
		env WEFT_SOAK_FAULTS=$(FAULTS) $(SEED:%=WEFT_TEST_SEED=%) \
		build/selftests/soak/soak
