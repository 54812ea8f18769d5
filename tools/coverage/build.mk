# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# tools/coverage/run sets COVERAGE. The fuzzers' compiler has another format.
build/obj/lib/%.o build/san/lib/%.o: WEFT_CFLAGS += $(COVERAGE)
build/obj/selftests/%.o build/san/selftests/%.o: \
	WEFT_CFLAGS += $(filter -D%,$(COVERAGE))
LDLIBS += $(if $(COVERAGE),-lgcov)

coverage-suites = native debug $(call clusters-on,debug) mpi

run-coverage:
	+$(Q)tools/coverage/run $(or $(SUITES),$(coverage-suites))
