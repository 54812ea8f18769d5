# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# SUITES chooses where tests run, and T keeps those whose path contains it.

run-test: SUITES ?= native 6.1 6.12
run-test-full: SUITES ?= native 6.1 6.12 debug iwarp
run-test-full: export WEFT_TEST_FULL := 1

suite-native = $(NATIVE_TESTS)
suite-6.12 = $(GUEST_TESTS) $(GUEST_TESTS_ONCE) \
	$(if $(WEFT_TEST_FULL),$(FULL_TESTS))
suite-tests = $(if $(filter native 6.12,$(1)),$(suite-$(1)),$(GUEST_TESTS))

test-entry = $(if $(findstring $(or $(T),/),$(1)), \
	$(or $(TIMEOUT_$(notdir $(1))),120):$(1))
suite-entries = $(foreach test,$(call suite-tests,$(1)),$(call test-entry,$(test)))

run-test run-test-full: tests
	$(Q)rm -rf build/results
	$(foreach suite,$(SUITES),$(Q)selftests/runner/suite $(suite) \
		$(strip $(call suite-entries,$(suite)))$(newline))
	$(Q)selftests/runner/summary build/results

NATIVE_TESTS += selftests/runner/verdicts.sh
