# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

RDMA_SUPPORT := $(call objs,$(addprefix selftests/rdma/,fabric.c network.c \
	outlast.c ping.c)) $(TEST_SUPPORT)
RDMA_TESTS := $(addprefix build/selftests/rdma/,backlog compress failover \
	lane medium mtu neighbour rails recovery refusal routes \
	second_rail services standby stranger topologies nics pools data_conn \
	early_cts)
$(RDMA_TESTS): build/%: build/obj/%.o $(RDMA_SUPPORT)
TEST_PROGRAMS += $(RDMA_TESTS)

GUEST_TESTS += $(addprefix build/selftests/rdma/,backlog compress lane \
	medium mtu neighbour recovery refusal routes services stranger)
build/selftests/rdma/backlog: private LDLIBS += -luring
build/selftests/rdma/stranger: private LDLIBS += -lrdmacm
TIMEOUT_mtu := 240

GUEST_TESTS += build/selftests/rdma/pools build/selftests/rdma/data_conn
GUEST_TESTS += build/selftests/rdma/early_cts
TESTS_strict += build/selftests/rdma/nics
FULL_TESTS_strict += build/selftests/rdma/pools build/selftests/rdma/data_conn
TIMEOUT_nics := 300

CLUSTER_three := --nodes 3
FULL_TESTS_three += build/selftests/rdma/pools

CLUSTER_rails := --rails 2
TESTS_rails += build/selftests/rdma/rails build/selftests/rdma/topologies
TESTS_pcie += build/selftests/rdma/standby
TIMEOUT_standby := 240
TIMEOUT_topologies := 240
FULL_TESTS_rails += build/selftests/rdma/failover
TIMEOUT_failover := 400

CLUSTER_network := --rails 2
TESTS_network += build/selftests/rdma/second_rail
