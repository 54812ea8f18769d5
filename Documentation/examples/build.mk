# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make demo runs the executables in DEMOS one after another, on node0 of two
# nodes. Their programs are prerequisites of run-demo.

EXAMPLES := $(addprefix build/examples/,hello heat train checkpoint)
TEST_PROGRAMS += $(EXAMPLES)

$(filter-out %/heat,$(EXAMPLES)): build/examples/%: \
	build/obj/Documentation/examples/%.o $(LIBWEFT)
build/examples/train: private LDLIBS += -lm
build/examples/checkpoint: private LDLIBS += -luring

# The program that loads a plug-in has the library already.
tests: build/examples/libengine.so
build/examples/libengine.so: $(call objs,Documentation/examples/engine.c)
	$(call say,LD) $(link) -shared

build/examples/heat: $(call objs,$(wildcard Documentation/examples/heat/*.c)) \
	$(LIBWEFT)
build/examples/heat: private LDLIBS += -lpng -lm $(PMIX_LIBS)
build/obj/Documentation/examples/heat/job.o: WEFT_CFLAGS += $(PMIX_CFLAGS)

DEMOS += Documentation/examples/heat/demo Documentation/examples/mpi_demo

run-demo: all build/examples/heat build/bench/mpi_probe
	$(Q)echo 'Booting two virtual nodes; all times below are emulated.'
	$(Q)tools/vm/run --nodes 2 --timeout 600 -- \
		sh -ec 'for demo; do echo; "$$demo"; done' sh $(DEMOS)
