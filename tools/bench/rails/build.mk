# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

TEST_PROGRAMS += build/bench/rails_probe
run-bench: build/bench/rails_probe

build/bench/rails_probe: $(call objs,tools/bench/rails/probe.c \
	selftests/rdma/fabric.c $(wildcard selftests/harness/*.c)) $(LIBWEFT)
