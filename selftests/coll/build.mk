# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

COLL_OUT := build/selftests/coll
COLL_CASES := $(addprefix selftests/coll/,trial.c member.c cases.c \
	team_cases.c)
COLL_NATIVE := $(addprefix $(COLL_OUT)/,arithmetic schedules threads)
COLL_THREADS := $(COLL_CASES) $(MODEL_SOURCES) $(wildcard selftests/harness/*.c)

NATIVE_TESTS += $(COLL_NATIVE) $(COLL_OUT)/threads-tsan
$(COLL_NATIVE): build/%: build/san/%.o $(call san-objs,$(COLL_THREADS))
$(COLL_OUT)/threads-tsan: $(patsubst %.c,build/tsan/%.o,$(COLL_THREADS) \
	selftests/coll/threads.c)
$(COLL_OUT)/%-tsan: private LDFLAGS += -fsanitize=thread

# A team's algorithms by themselves
COLL_MOCKED := $(addprefix $(COLL_OUT)/,team_counts team_results)
NATIVE_TESTS += $(COLL_MOCKED) $(COLL_OUT)/team_results-tsan
$(COLL_MOCKED): build/%: build/san/%.o \
	$(call san-objs,$(COLL_THREADS) selftests/coll/mock_team.c)
$(COLL_OUT)/team_counts: private LDFLAGS += $(addprefix -Xlinker --wrap=, \
	team_publish team_await team_copy team_copy_past_cache weft_combine)
$(COLL_OUT)/team_results-tsan: $(patsubst %.c,build/tsan/%.o,$(COLL_THREADS) \
	$(addprefix selftests/coll/,mock_team.c team_results.c))

# The plug-in finds the library's calls in the program.
$(COLL_OUT)/threads: private LDFLAGS += -rdynamic
$(COLL_OUT)/threads: | build/examples/libengine.so

GUEST_TESTS += $(COLL_OUT)/processes
$(COLL_OUT)/processes: $(call objs,selftests/coll/processes.c $(COLL_CASES)) \
	$(TEST_SUPPORT)
TIMEOUT_processes := 300

TESTS_rails += $(COLL_OUT)/rails
$(COLL_OUT)/rails: $(call objs,$(addprefix selftests/coll/,rails.c member.c \
	trial.c) $(addprefix selftests/rdma/,fabric.c network.c ping.c)) \
	$(TEST_SUPPORT)

$(COLL_OUT)/%: private LDLIBS += -lm
