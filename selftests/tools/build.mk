# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += build/selftests/tools/keyfile selftests/tools/usage.sh \
	selftests/tools/report.sh selftests/tools/env.sh selftests/tools/layers.sh \
	selftests/tools/version.sh
build/selftests/tools/keyfile: $(LIBWEFT) $(call san-objs, \
	selftests/tools/keyfile.c tools/weft/keyfile.c tools/weft/util.c)
build/selftests/tools/keyfile: private LDLIBS += -lm

NATIVE_TESTS += selftests/tools/env_formats.sh
# Installing Environment Modules would remove Lmod, which does as well.
FORMAT_PACKAGES := tcsh fish $(if $(wildcard /usr/share/lmod),,environment-modules)
PACKAGES_test += $(FORMAT_PACKAGES)
PACKAGES_test-full += $(FORMAT_PACKAGES)
PACKAGES_coverage += $(FORMAT_PACKAGES)

GUEST_TESTS += selftests/tools/hello.sh
GUEST_TESTS_ONCE += $(addprefix selftests/tools/,doctor.sh examples.sh \
	perf.sh stat.sh)
GUEST_TESTS += selftests/tools/documented_limits.sh
TIMEOUT_doctor.sh := 240

TEST_PROGRAMS += build/selftests/tools/stuck
build/selftests/tools/stuck: $(call objs,selftests/tools/stuck.c) $(TEST_SUPPORT)

PACKAGES_test += python3-prometheus-client
PACKAGES_test-full += python3-prometheus-client
PACKAGES_coverage += python3-prometheus-client

# All of weft stat --pending that needs no module
PENDING_OUT := build/selftests/tools/pending
PENDING_SOURCES := $(wildcard tools/weft/inspect/*.c) \
	$(patsubst %,tools/weft/stat/%.c,analysis graph host_list index json terms \
		text) $(patsubst %,tools/weft/%.c,output table util) $(MODEL_SOURCES)
PENDING_TESTS := $(addprefix $(PENDING_OUT)/,analysis inspect)

NATIVE_TESTS += $(PENDING_TESTS) $(addprefix selftests/tools/pending/,hosts.sh fuzz.sh)
TEST_PROGRAMS += $(PENDING_OUT)/fuzz
$(PENDING_TESTS): build/%: build/san/%.o $(call san-objs,$(PENDING_SOURCES))
$(PENDING_OUT)/analysis: $(call san-objs,selftests/harness/seed.c)
$(PENDING_OUT)/inspect: $(call san-objs,selftests/tools/pending/job.c)
$(PENDING_OUT)/fuzz: $(call fuzz-objs,$(PENDING_SOURCES) \
	$(addprefix selftests/tools/pending/,fuzz.c job.c))
$(PENDING_OUT)/fuzz: private override CC := clang
$(PENDING_OUT)/fuzz: private LDFLAGS += $(SANITIZE) -fsanitize=fuzzer
$(PENDING_TESTS) $(PENDING_OUT)/fuzz: private LDLIBS += -ljson-c -lm

ENV_FUZZER := build/selftests/tools/env_fuzz
NATIVE_TESTS += selftests/tools/env_fuzz.sh
TEST_PROGRAMS += $(ENV_FUZZER)
$(ENV_FUZZER): $(LIBWEFT) $(call fuzz-objs,selftests/tools/env_fuzz.c \
	$(patsubst %,tools/weft/%.c,env/settings env/shell env/site env/words \
		output util))
$(ENV_FUZZER): private override CC := clang
$(ENV_FUZZER): private LDFLAGS += $(SANITIZE) -fsanitize=fuzzer \
	-Wl,--wrap=popen,--wrap=pclose,--wrap=die
$(ENV_FUZZER): private LDLIBS += -ljson-c -lm

tests: build/selftests/tools/corrupt.so
build/selftests/tools/corrupt.so: $(call objs,selftests/tools/corrupt.c)
	$(call say,LD) $(link) -shared

NATIVE_TESTS += $(addprefix selftests/tools/topo/,topo.sh place.sh real.sh)
GUEST_TESTS += selftests/tools/topo/agree.sh
TESTS_hbm += selftests/tools/topo/agree.sh
TESTS_pcie += selftests/tools/topo/agree.sh

TOPO_FUZZER := build/selftests/tools/topo/fuzz
TEST_PROGRAMS += $(TOPO_FUZZER)
$(TOPO_FUZZER): $(LIBWEFT) $(call fuzz-objs,selftests/tools/topo/fuzz.c \
	$(filter-out %/main.c,$(wildcard tools/weft/topo/*.c)) \
	$(addprefix tools/weft/,place/nics.c place/plan.c \
	output.c table.c util.c))
$(TOPO_FUZZER): private override CC := clang
$(TOPO_FUZZER): private LDFLAGS += $(SANITIZE) -fsanitize=fuzzer
$(TOPO_FUZZER): private LDLIBS += -ljson-c -lm $(TOPO_LIBS)

NATIVE_TESTS += selftests/tools/vm/host.sh
# With an empty cache, its first run fetches a kernel and builds the module.
TIMEOUT_host.sh := 900

GUEST_TESTS += selftests/tools/vm/cluster.sh
GUEST_TESTS_ONCE += selftests/tools/vm/mpirun.sh
