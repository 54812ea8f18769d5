# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# ONLY names the parts to run, and HOSTS two real nodes to use in place of
# guests. A part's programs are prerequisites of run-bench.

include $(wildcard tools/bench/*/build.mk)

run-bench: all model
	$(Q)tools/bench/run $(ONLY)

TEST_PROGRAMS += build/bench/memory_probe build/bench/mpi_probe
run-bench: build/bench/memory_probe build/bench/mpi_probe

build/bench/memory_probe: $(call objs,tools/bench/memory_probe.c) $(LIBWEFT)

MPI_PROBE_SOURCES := $(wildcard tools/bench/mpi/*.c)
build/bench/mpi_probe: $(call objs,$(MPI_PROBE_SOURCES))
build/bench/mpi_probe: private LDLIBS += $(MPI_LIBS)
build/obj/tools/bench/mpi/%.o: WEFT_CFLAGS += $(MPI_CFLAGS)

# The libfabric provider's figures
TEST_PROGRAMS += build/bench/provider_cost
run-bench: build/bench/provider_cost build/bench/local_only.so

build/bench/provider_cost: $(call objs,tools/bench/provider_cost.c) \
	$(LIBWEFT_MODEL)
build/bench/provider_cost: private LDLIBS += -lfabric

build/bench/local_only.so: $(call objs,tools/bench/local_only.c)
	$(call say,LD) $(link) -shared -Wl,--no-as-needed -lfabric

PACKAGES_bench = ethtool python3-matplotlib python3-torch $(PROGRAM_PACKAGES)

SMALL_PROBES := $(patsubst %,build/bench/%_probe,loop pin reduce)
TEST_PROGRAMS += $(SMALL_PROBES)
run-bench: $(SMALL_PROBES)
$(SMALL_PROBES): build/%: build/obj/tools/%.o $(call objs,tools/weft/util.c) \
	$(LIBWEFT)
$(SMALL_PROBES): private LDLIBS += -lm -libverbs -luring $(PMIX_LIBS)
build/bench/loop_probe: $(call objs,$(wildcard tools/weft/job*.c))

# The same program for conda-forge's MPIs, where micromamba can fetch those
run-bench: $(if $(NEWER_MPIS),build/bench/mpi5_probe build/bench/mpich_probe)
build/bench/mpi5_probe: $(wildcard tools/bench/mpi/*) | build/conda/openmpi
	$(call say,CC) $(call link-with-mpi,openmpi)
build/bench/mpich_probe: $(wildcard tools/bench/mpi/*) | build/conda/mpich
	$(call say,CC) $(call link-with-mpi,mpich)
