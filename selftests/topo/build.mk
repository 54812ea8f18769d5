# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += $(addprefix selftests/topo/,topo.sh place.sh real.sh)
GUEST_TESTS += selftests/topo/agree.sh
TESTS_hbm += selftests/topo/agree.sh
TESTS_pcie += selftests/topo/agree.sh

TOPO_FUZZER := build/selftests/topo/fuzz
TEST_PROGRAMS += $(TOPO_FUZZER)
$(TOPO_FUZZER): $(LIBWEFT) $(call fuzz-objs,selftests/topo/fuzz.c \
	$(filter-out %/main.c,$(wildcard tools/weft/topo/*.c)) \
	$(addprefix tools/weft/,place/nics.c place/plan.c \
	output.c table.c util.c))
$(TOPO_FUZZER): private override CC := clang
$(TOPO_FUZZER): private LDFLAGS += $(SANITIZE) -fsanitize=fuzzer
$(TOPO_FUZZER): private LDLIBS += -ljson-c -lm $(TOPO_LIBS)
