# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

NATIVE_TESTS += $(addprefix selftests/python/,model.sh conda.sh pip.sh)
GUEST_TESTS_ONCE += selftests/python/guests.sh
TIMEOUT_guests.sh := 240
