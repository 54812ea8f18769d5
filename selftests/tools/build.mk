# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += build/selftests/tools/keyfile selftests/tools/usage.sh \
	selftests/tools/report.sh selftests/tools/env.sh
build/selftests/tools/keyfile: $(LIBWEFT) $(call san-objs, \
	selftests/tools/keyfile.c tools/weft/keyfile.c tools/weft/util.c)
build/selftests/tools/keyfile: private LDLIBS += -lm

GUEST_TESTS += selftests/tools/hello.sh
GUEST_TESTS_ONCE += $(addprefix selftests/tools/,doctor.sh examples.sh \
	perf.sh stat.sh)
GUEST_TESTS += selftests/tools/limits.sh
TIMEOUT_doctor.sh := 240

TEST_PROGRAMS += build/selftests/tools/stuck
build/selftests/tools/stuck: $(call objs,selftests/tools/stuck.c) $(TEST_SUPPORT)

tests: build/selftests/tools/corrupt.so
build/selftests/tools/corrupt.so: $(call objs,selftests/tools/corrupt.c)
	$(call say,LD) $(link) -shared
