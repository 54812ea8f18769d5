# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MSG_TESTS := $(addprefix build/selftests/msg/,sizes flags match peek \
	multi_recv lookahead shared_queues wait threads unexpected_flood \
	cost_counts io_uring sqpoll medium packed)
$(MSG_TESTS) build/selftests/msg/huge: build/%: build/obj/%.o $(TEST_SUPPORT)
build/selftests/msg/io_uring: private LDLIBS += -luring

# For make portability, which has a kernel that is old enough
TEST_PROGRAMS += build/selftests/msg/no_io_uring
build/selftests/msg/no_io_uring: build/%: build/obj/%.o $(TEST_SUPPORT)

GUEST_TESTS += $(MSG_TESTS)
FULL_TESTS += build/selftests/msg/huge
TIMEOUT_huge := 2400
