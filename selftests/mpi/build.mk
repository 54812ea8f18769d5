# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
MPI_LIBS = $(shell pkg-config --libs ompi-c)

MPI_PROGRAMS := $(addprefix build/selftests/mpi/,orphan flood stuck)
MPI_CASES := $(addprefix build/selftests/mpi/,semantics requests datatypes)
MPI_PROGRAMS += $(MPI_CASES)
$(MPI_CASES): $(call objs,selftests/mpi/cases.c selftests/harness/seed.c)
TEST_PROGRAMS += $(MPI_PROGRAMS)
$(MPI_PROGRAMS): build/%: build/obj/%.o
$(MPI_PROGRAMS): private LDLIBS += $(MPI_LIBS)
build/selftests/mpi/requests: private LDLIBS += -lopen-pal
build/obj/selftests/mpi/requests.o: WEFT_CFLAGS += $(OMPI_CFLAGS)
build/obj/selftests/mpi/%.o: WEFT_CFLAGS += $(MPI_CFLAGS)

tests run-test run-test-full: build/selftests/mpi/libresize.so
build/selftests/mpi/libresize.so: $(call objs,selftests/mpi/resize.c)
	$(call say,LD) $(link) -shared $(MPI_LIBS)

NATIVE_TESTS += selftests/mpi/pml.sh
TIMEOUT_pml.sh := 300

# The collectives component. Its programs stand in for some of libweft's calls,
# to count them.
MPI_COLL := build/selftests/mpi/coll
MPI_COLL_PROGRAMS := $(addprefix $(MPI_COLL)/,job mishaps fortran)
NATIVE_TESTS += selftests/mpi/coll/component.sh
TIMEOUT_component.sh := 600
TEST_PROGRAMS += $(MPI_COLL_PROGRAMS)
$(MPI_COLL_PROGRAMS): build/%: build/obj/%.o \
	$(call objs,selftests/mpi/coll/spy.c) $(LIBWEFT)
$(MPI_COLL_PROGRAMS): private LDFLAGS += -rdynamic -Wl,--no-as-needed
$(MPI_COLL)/job $(MPI_COLL)/mishaps: $(call objs,selftests/mpi/cases.c \
	selftests/mpi/coll/excess.c)
$(MPI_COLL_PROGRAMS): private LDLIBS += $(MPI_LIBS) -lm
$(MPI_COLL)/job: $(patsubst %,build/obj/selftests/mpi/coll/%.o,blocks \
	lifetimes reductions) | $(MPI_COLL)/libprofiler.so
$(MPI_COLL)/fortran: $(call objs,selftests/mpi/coll/mixed.c)
$(MPI_COLL)/fortran: private LDLIBS += $(shell mpifort --showme:link) -lgfortran
build/obj/selftests/mpi/coll/mishaps.o: WEFT_CFLAGS += $(OMPI_CFLAGS)
$(MPI_COLL)/libprofiler.so: build/obj/selftests/mpi/coll/profiler.o
	$(call say,LD) $(link) -shared $(MPI_LIBS)
build/obj/%.o: %.f90
	$(call say,FC) mpifort -O2 -g -fPIC -Wall -J$(@D) -c -o $@ $<

# The one-sided component. Its program counts libweft's operations too.
MPI_OSC := build/selftests/mpi/osc/job
NATIVE_TESTS += selftests/mpi/osc/one_sided.sh
TIMEOUT_one_sided.sh := 600
TEST_PROGRAMS += $(MPI_OSC)
$(MPI_OSC): $(call objs,$(wildcard selftests/mpi/osc/*.c) \
	selftests/mpi/cases.c selftests/harness/seed.c)
build/obj/selftests/mpi/osc/job.o: WEFT_CFLAGS += $(OMPI_CFLAGS)
$(MPI_OSC): private LDLIBS += $(MPI_LIBS)
$(MPI_OSC): private LDFLAGS += -rdynamic

# Ranks spin, so a CPU more than the host has would only slow the wire.
CLUSTER_mpi := --cpus 1
TESTS_mpi += $(addprefix selftests/mpi/,clients.sh collectives.sh launch.sh)
FULL_TESTS_mpi += $(addprefix selftests/mpi/,newer.sh programs.sh)
TESTS_mpi += selftests/mpi/flood.sh selftests/mpi/stuck.sh
TIMEOUT_stuck.sh := 600
TIMEOUT_flood.sh = $(if $(WEFT_TEST_FULL),900,300)
TIMEOUT_clients.sh := 600
TIMEOUT_launch.sh := 300
TIMEOUT_newer.sh := 900
TIMEOUT_programs.sh := 2400

# The newer MPI libraries, where micromamba is there to fetch them
NEWER_MPIS := $(if $(shell command -v micromamba),openmpi mpich)

build/conda/%:
	$(call say,CONDA) prefix=$$(tools/conda $*) && ln -sfn "$$prefix" $@
.PRECIOUS: build/conda/%

# $(call link-with-mpi,ENTRY) builds a program from its sources for that library.
# As with conda's own programs, the path holds for indirect dependencies too.
link-with-mpi = prefix=$$(realpath build/conda/$(1)) && \
	$(CC) -D_GNU_SOURCE $(CFLAGS) -o $@ $(filter %.c,$^) \
	-isystem "$$prefix/include" \
	-L"$$prefix/lib" -Wl,--disable-new-dtags,-rpath,"$$prefix/lib" -lmpi

run-test-full: $(NEWER_MPIS:%=build/selftests/mpi/semantics-%)
build/selftests/mpi/semantics-%: selftests/mpi/semantics.c selftests/mpi/cases.c \
		| build/conda/%
	$(call say,CC) $(call link-with-mpi,$*)

# The components for conda-forge's Open MPI 5, which has no headers for them.
# Debian 13's are a few releases older, so some of its structures differ.
ifneq ($(notdir $(OMPI_DIR)),openmpi5)
OMPI5 := build/lib/weft/openmpi5/libweft-ompi.so
DEBIAN13_LIB := build/debian13/root/usr/lib/$(shell $(CC) -dumpmachine)

run-test-full run-bench: $(if $(NEWER_MPIS),$(OMPI5))
$(OMPI5): $(wildcard lib/ompi/*.[ch] lib/ompi/*/*.[ch]) $(LIBWEFT) \
		| build/conda/openmpi
	$(call say,CC) tools/debian13 true
	$(Q)$(CC) $(WEFT_CFLAGS) $(CFLAGS) $(OMPI_CODE_FLAGS) -shared -o $@ \
		$(addprefix -isystem $(DEBIAN13_LIB)/,openmpi/include \
			openmpi/include/openmpi pmix2/include) \
		$(filter %.c,$^) $(LIBWEFT) $(RPATH) -Wl,-z,nodelete
	$(Q)for name in $(notdir $(OMPI_COMPONENTS)); do \
		ln -sf $(@F) $(@D)/$$name; done
endif

PROGRAM_PACKAGES := mmdebstrap gromacs quantum-espresso quantum-espresso-data \
	scalapack-mpi-test
PACKAGES_test-full += $(PROGRAM_PACKAGES) libcoarrays-openmpi-dev

# What only Open MPI 5 has: sessions, and accelerators, of which this is a mock
MPI_DEVICE := build/selftests/mpi/device
MPI5_PROGRAMS := build/selftests/mpi/sessions $(MPI_DEVICE)/job
MPI5_MOCK := $(MPI_DEVICE)/mca_accelerator_mock.so
NATIVE_TESTS += $(if $(WEFT_TEST_FULL),selftests/mpi/ompi5.sh)
TIMEOUT_ompi5.sh := 600
$(MPI5_PROGRAMS): build/%: build/obj/%.o $(call objs,selftests/mpi/cases.c)
	$(call say,LD) $(link) $(MPI_LIBS) -lopen-pal
$(MPI5_MOCK): $(call objs,selftests/mpi/device/accelerator.c)
	$(call say,LD) $(link) -shared
build/obj/selftests/mpi/device/%.o: WEFT_CFLAGS += $(OMPI_CFLAGS)

# Debian 13's own Open MPI 5, with all that is built there
.PHONY: debian13
run-test-full: debian13
debian13:
	$(Q)tools/debian13 make PYTHON= all model $(MPI_PROGRAMS) \
		$(MPI_COLL)/job $(MPI_OSC) $(MPI5_PROGRAMS) $(MPI5_MOCK)
