# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

TEST_PROGRAMS += build/bench/lists_probe
run-bench: build/bench/lists_probe

build/bench/lists_probe: $(call objs,tools/bench/lists/probe.c \
	tools/weft/util.c $(wildcard tools/weft/job*.c)) $(LIBWEFT)
build/bench/lists_probe: private LDLIBS += -lm $(PMIX_LIBS)
