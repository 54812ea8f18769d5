# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# SUITES chooses where tests run, and T keeps those whose path contains it.

CLUSTER_hbm := --machine hbm
CLUSTER_pcie := --machine pcie --rails 2
CLUSTER_strict := --nic mlx5 --dma bounce
CLUSTERS = $(sort $(patsubst CLUSTER_%,%,$(filter CLUSTER_%,$(.VARIABLES))))

# NAME@OTHER is the suite NAME with the kernel, fabric or device OTHER.
clusters-on = $(addsuffix @$(1),$(filter-out mpi site,$(CLUSTERS)))
common-suites = native 6.1 6.12 $(CLUSTERS)

# make test-full PART=NAME runs one of these, so that no run takes hours.
PARTS := common 6.1 clusters mpi site variants strict-iommu strict-bounce \
	debug1 debug2 debug3 debug-huge debug-clusters debug-gpu debug-mpi
part-common = native 6.12
part-6.1 = 6.1 $(filter-out gpu@% strict@%,$(call clusters-on,6.1))
part-clusters = $(filter-out mpi site,$(CLUSTERS))
part-mpi = mpi
part-site = site
part-variants = iwarp mixed rails@iwarp pcie@iwarp
part-strict-iommu = $(patsubst %,strict@%,$(filter %-iommu,$(STRICT_DEVICES)))
part-strict-bounce = $(patsubst %,strict@%,$(filter %-bounce, \
	$(filter-out mlx5-%,$(STRICT_DEVICES))))
$(foreach third,1 2 3,$(eval part-debug$(third) := debug$(third)) \
	$(eval options-debug$(third) := --kernel debug) \
	$(eval tests-debug$(third) = $$(call every-third,$(third), \
		$$(filter-out %/huge,$$(tests-debug)))))
part-debug-huge = debug-huge
options-debug-huge := --kernel debug
tests-debug-huge = $(filter %/huge,$(tests-debug))
part-debug-clusters = $(filter-out $(part-debug-gpu),$(call clusters-on,debug))
part-debug-gpu = gpu@debug strict@debug
part-debug-mpi = mpi@debug

every-third = $(if $(2),$(word $(1),$(2)) \
	$(call every-third,$(1),$(wordlist 4,$(words $(2)),$(2))))
part-suites = $(foreach part,$(1),$(or $(part-$(part)), \
	$(error No part $(part): there are $(PARTS))))
all-suites = $(call part-suites,$(PARTS)) debug

run-test: SUITES ?= $(common-suites)
run-test-full: SUITES ?= $(call part-suites,$(or $(PART),$(PARTS)))
run-test-full: export WEFT_TEST_FULL := 1

suite-name = $(firstword $(subst @, ,$(1)))
suite-other = $(options-$(word 2,$(subst @, ,$(1))))

options-6.1 := --kernel 6.1
options-6.12 := --kernel 6.12
options-debug := --kernel debug
options-mixed := --kernel 6.1,6.12
options-iwarp := --fabric iwarp
STRICT_DEVICES := $(foreach nic,mlx5 bnxt e810 cxgb4 hfi1,$(nic)-iommu $(nic)-bounce)
$(foreach device,$(STRICT_DEVICES), \
	$(eval options-$(device) := --nic $(subst -, --dma ,$(device))))
suite-options = $(strip $(options-$(1)) $(CLUSTER_$(call suite-name,$(1))) \
	$(call suite-other,$(1)))

# make test must end within half an hour on a slow machine, lint and the build
# included. So it leaves these to make test-full, unless T asks for them.
SLOW_TESTS := $(addprefix build/selftests/,coll/processes coll/threads-tsan \
	mem/gpu_rails msg/unexpected_flood nccl/model_rings-tsan \
	$(addprefix ofi/,attributes limits regions services waiting) \
	$(addprefix rdma/,backlog data_conn mtu neighbour pools routes \
		second_rail services standby topologies)) \
	$(addprefix selftests/,python/guests.sh \
	$(addprefix mpi/,flood.sh launch.sh stuck.sh) \
	$(addprefix tools/,doctor.sh perf.sh stat.sh vm/mpirun.sh))
# On 6.1 it runs only these, which lean most on what differs between kernels.
QUICK_ON_6.1 := $(addprefix build/selftests/,abi/bad_ioctls fault/bad_buffers \
	fault/peer_exit mem/dmabuf mem/pin_cache mem/reclaim mem/remapped_pages \
	mem/shmem msg/io_uring msg/sizes rma/put_get_atomic)
every-test = $(or $(WEFT_TEST_FULL),$(T),$(COVERAGE))

tests-native = $(NATIVE_TESTS)
tests-6.1 = $(if $(every-test),$(GUEST_TESTS),$(filter $(QUICK_ON_6.1),$(GUEST_TESTS)))
tests-6.12 = $(GUEST_TESTS) $(GUEST_TESTS_ONCE) \
	$(if $(WEFT_TEST_FULL),$(FULL_TESTS))
tests-debug = $(tests-6.12)
tests-iwarp = $(GUEST_TESTS)
tests-mixed = $(filter build/selftests/rdma/% %/sizes,$(GUEST_TESTS))
suite-tests = $(if $(filter $(1),$(all-suites)),, \
		$(error No suite $(1): there are $(all-suites))) \
	$(filter-out $(if $(every-test),,$(SLOW_TESTS)), \
		$(tests-$(1)) $(TESTS_$(call suite-name,$(1)))) \
	$(if $(WEFT_TEST_FULL),$(FULL_TESTS_$(call suite-name,$(1))))

test-entry = $(if $(findstring $(or $(T),/),$(1)), \
	$(or $(TIMEOUT_$(notdir $(1))),120):$(1))
suite-entries = $(foreach test,$(call suite-tests,$(1)),$(call test-entry,$(test)))

run-test run-test-full: tests
	$(Q)rm -rf build/results
	$(foreach suite,$(SUITES),$(Q)selftests/harness/suite $(suite) \
		'$(call suite-options,$(suite))' \
		$(strip $(call suite-entries,$(suite)))$(newline))
	$(Q)selftests/harness/summary build/results

NATIVE_TESTS += selftests/harness/verdicts.sh

# The strict device itself, and the tests that move most data through a NIC
TESTS_strict += selftests/rdma/strict_device.sh \
	$(addprefix build/selftests/,msg/sizes rma/put_get_atomic mem/dmabuf)
FULL_TESTS_strict += $(addprefix build/selftests/,msg/flags msg/io_uring \
	msg/unexpected_flood rdma/compress rdma/medium rdma/recovery)
