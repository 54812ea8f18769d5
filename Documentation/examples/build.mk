# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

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

# Each cluster has two CPUs in all, so that a small host does not set the times.
run-demo: all build/examples/heat build/bench/mpi_probe
	$(Q)printf 'Booting two virtual nodes; all times below are emulated.\n\n'
	$(Q)tools/vm/run --nodes 2 --cpus 1 -- sh -ec \
		'Documentation/examples/heat/demo; \
		Documentation/examples/mpi_demo node0,node1'
	$(Q)tools/vm/run -- sh -ec 'Documentation/examples/mpi_demo node0:2; \
		Documentation/examples/lammps_demo node0:2'
