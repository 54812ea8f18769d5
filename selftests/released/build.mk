# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The first release's headers and examples, from the history. A tree without the
# history leaves build/released empty, and the tests skip.

FIRST_RELEASE := 9590243
RELEASED := build/released

tests: $(RELEASED)/stamp
$(RELEASED)/stamp: selftests/released/build $(LIBWEFT)
	$(call say,BUILD) CC='$(CC)' $< $(FIRST_RELEASE) $(@D)
	$(Q)touch $@

NATIVE_TESTS += selftests/released/interface.sh
GUEST_TESTS_ONCE += selftests/released/programs.sh
