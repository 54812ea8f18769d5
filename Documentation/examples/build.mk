# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make demo runs the executables in DEMOS one after another, on node0 of two
# nodes. Their programs are prerequisites of run-demo.

EXAMPLES := build/examples/hello build/examples/heat
TEST_PROGRAMS += $(EXAMPLES)

build/examples/hello: $(call objs,Documentation/examples/hello.c) $(LIBWEFT)

build/examples/heat: $(call objs,$(wildcard Documentation/examples/heat/*.c)) \
	$(LIBWEFT)
build/examples/heat: private LDLIBS += -lpng -lm $(PMIX_LIBS)
build/obj/Documentation/examples/heat/job.o: WEFT_CFLAGS += $(PMIX_CFLAGS)

DEMOS += Documentation/examples/heat/demo

run-demo: all build/examples/heat
	$(Q)echo 'Booting two virtual nodes; all times below are emulated.'
	$(Q)tools/vm/run --nodes 2 --timeout 600 -- \
		sh -ec 'for demo; do echo; "$$demo"; done' sh $(DEMOS)
