# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Jobs under a real scheduler and a real container runtime. Those run only in
# guests, so they are unpacked and never installed.

CLUSTER_site := --cpus 2
FULL_TESTS_site += selftests/site/slurm.sh selftests/site/podman.sh
TIMEOUT_slurm.sh := 900
TIMEOUT_podman.sh := 900

RINGS := $(addprefix build/selftests/site/,ring_mpi ring_native)
TEST_PROGRAMS += $(RINGS)
$(RINGS): build/%: build/obj/%.o $(call objs,selftests/site/ring.c \
	selftests/harness/check.c selftests/harness/pattern.c)
build/selftests/site/ring_native: $(LIBWEFT)
build/selftests/site/ring_mpi: private LDLIBS += $(MPI_LIBS)
build/obj/selftests/site/ring_mpi.o: WEFT_CFLAGS += $(MPI_CFLAGS)

UNPACKED_slurm := slurmctld slurmd slurm-client munge
UNPACKED_podman := podman crun uidmap
run-test-full: build/vm/slurm.tar build/vm/podman.tar
build/vm/%.tar: tools/vm/unpack
	$(call say,UNPACK) tools/vm/unpack $@ $(UNPACKED_$*)
