# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# tools/coverage/run sets COVERAGE. The fuzzers' compiler has another format.
build/obj/lib/%.o build/san/lib/%.o: WEFT_CFLAGS += $(COVERAGE)
build/obj/selftests/%.o build/san/selftests/%.o: \
	WEFT_CFLAGS += $(filter -D%,$(COVERAGE))
LDLIBS += $(if $(COVERAGE),-lgcov)

run-coverage:
	+$(Q)tools/coverage/run 'debug $(call clusters-on,debug)' \
		'$(filter-out 6.1,$(common-suites))'
