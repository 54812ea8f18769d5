# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# What a guest test links with; see support/test.h.
TEST_SUPPORT := $(call objs,$(wildcard selftests/support/*.c)) $(LIBWEFT)
