# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

ABI_TESTS := $(addprefix build/selftests/abi/,permissions bad_arguments \
	bad_ioctls protocol_violations resource_limits fuzz_mappings \
	fuzz_rails module_loading)
$(ABI_TESTS): build/%: build/obj/%.o $(TEST_SUPPORT)

GUEST_TESTS += $(ABI_TESTS)
