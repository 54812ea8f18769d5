# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# The model's folder stands in for the kernel's headers.
$(foreach kind,obj san,build/$(kind)/selftests/native/%.o \
	build/$(kind)/driver/%.o): WEFT_CFLAGS += -Iselftests/native/model

# Linked as libweft is, so that it is as fast. It is never unloaded, since a
# process joins a shared model once.
MODEL_OBJS := $(call objs,$(MODEL_SOURCES) $(wildcard lib/mem/*.c))
$(LIBWEFT_MODEL): $(MODEL_OBJS)
build/uncounted/$(notdir $(LIBWEFT_MODEL)): $(patsubst \
	build/obj/lib/%,build/uncounted/lib/%,$(MODEL_OBJS))
$(LIBWEFT_MODEL) build/uncounted/$(notdir $(LIBWEFT_MODEL)): lib/libweft.map
	$(call say,LD) $(link) -shared -flto=auto -Wl,-Bsymbolic-functions \
		-Wl,-z,defs,-soname,$(@F),--version-script=lib/libweft.map \
		-Wl,-z,nodelete -lhwloc -ldaxctl

# What model/run has programs load in place of libweft
.PHONY: model
tests model: build/model/libweft.so.1
build/model/libweft.so.1: $(LIBWEFT_MODEL)
	$(call say,LN) ln -sf ../lib/$(<F) $@

# The native part of make bench
TEST_PROGRAMS += build/bench/native_probe
run-bench: build/bench/native_probe build/uncounted/$(notdir $(LIBWEFT_MODEL))
build/bench/native_probe: $(call objs,tools/bench/native_probe.c) \
	$(LIBWEFT_MODEL)
build/uncounted/lib/%.o: lib/%.c build/obj/lib/%.o
	$(call say,CC) xargs -d '\n' -a build/obj/lib/$*.flags $(CC) \
		-include tools/bench/uncounted.h -c -o $@ $<

# Tests
NATIVE_OUT := build/selftests/native
native-objs = $(call san-objs,$(wildcard $(1:%=selftests/native/%.c)))
MODEL_TESTS := $(addprefix $(NATIVE_OUT)/,away corrupt_rings errors lanes \
	medium packed plugin quota range_lists services threads try)

NATIVE_TESTS += $(NATIVE_OUT)/matching $(MODEL_TESTS)
$(NATIVE_OUT)/matching $(MODEL_TESTS): $(call san-objs,$(MODEL_SOURCES))
$(MODEL_TESTS): $(NATIVE_OUT)/%: build/san/selftests/native/%.o
$(NATIVE_OUT)/matching: $(call native-objs,matching/* clock) \
	$(call san-objs,selftests/harness/seed.c)
$(NATIVE_OUT)/matching $(NATIVE_OUT)/packed: \
	$(call san-objs,selftests/harness/packer.c)
$(addprefix $(NATIVE_OUT)/,away lanes packed quota): $(call native-objs,clock)
$(NATIVE_OUT)/range_lists: \
	$(call san-objs,selftests/rma/layout.c selftests/harness/seed.c)
$(NATIVE_OUT)/plugin $(NATIVE_OUT)/packed: $(call native-objs,pipe_link)

# It loads the real libweft.so.1, unless model/run replaces that.
NATIVE_TESTS += selftests/native/shared_model.sh
TEST_PROGRAMS += $(NATIVE_OUT)/shared_model
$(NATIVE_OUT)/shared_model: $(call objs,selftests/native/shared_model.c) \
	$(LIBWEFT) | build/model/libweft.so.1

# It measures the C library's heap, so it has no sanitizer.
NATIVE_TESTS += $(NATIVE_OUT)/million
$(NATIVE_OUT)/million: $(call objs,$(MODEL_SOURCES) \
	$(addprefix selftests/native/,million.c clock.c))

# ThreadSanitizer excludes ASan, so it has objects of its own.
TSAN_OBJS := $(patsubst %.c,build/tsan/%.o,$(MODEL_SOURCES) \
	selftests/native/threads.c)

NATIVE_TESTS += $(NATIVE_OUT)/threads-tsan
$(NATIVE_OUT)/threads-tsan: $(TSAN_OBJS)
$(NATIVE_OUT)/threads-tsan: private LDFLAGS += -fsanitize=thread
build/tsan/%.o: %.c Makefile | build/extras
	$(call say,CC) $(compile) -fsanitize=thread -Wno-tsan \
		-Iselftests/native/model -isystem $(KSELFTEST)
-include $(shell find build/tsan -name '*.d' 2>/dev/null)

# So has libFuzzer, which comes with clang.
FUZZERS := $(addprefix $(NATIVE_OUT)/fuzz-,lane match ring spans wire)
fuzz-objs = $(patsubst %.c,build/fuzz/%.o,$(1))

NATIVE_TESTS += selftests/native/fuzz/fuzz.sh
TEST_PROGRAMS += $(FUZZERS)
$(FUZZERS): $(NATIVE_OUT)/fuzz-%: build/fuzz/selftests/native/fuzz/%.o
$(NATIVE_OUT)/fuzz-match: $(call fuzz-objs,driver/core/match.c)
$(NATIVE_OUT)/fuzz-lane $(NATIVE_OUT)/fuzz-ring: \
	$(call fuzz-objs,$(MODEL_SOURCES) selftests/harness/packer.c)
$(NATIVE_OUT)/fuzz-lane: $(call fuzz-objs,selftests/native/clock.c)
$(NATIVE_OUT)/fuzz-spans: $(call fuzz-objs,driver/mem/span.c)
$(NATIVE_OUT)/fuzz-wire: $(call fuzz-objs,driver/rdma/session/wire.c)
$(FUZZERS) build/fuzz/%.o: private override CC := clang
$(FUZZERS): private LDFLAGS += $(SANITIZE) -fsanitize=fuzzer
build/fuzz/%.o: %.c Makefile
	$(call say,CC) $(compile) $(SANITIZE) -fsanitize=fuzzer-no-link \
		-Iselftests/native/model
-include $(shell find build/fuzz -name '*.d' 2>/dev/null)

NATIVE_TESTS += selftests/native/spin/spin.sh
