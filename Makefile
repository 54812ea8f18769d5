# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Each folder describes itself in a build.mk, with paths from the tree's root.
# A fragment adds outputs to the lists below and names their prerequisites;
# the recipes are here.
#
#   LIBRARIES     shared objects. The file's name is the soname, and x.so.1
#                 also gets the link x.so. A prerequisite named *.map is the
#                 version script.
#   PROGRAMS      executables that make builds by default
#   TEST_PROGRAMS executables that only tests and benchmarks need
#   ALL           other default targets, with recipes of their own
#
#   $(call objs,SOURCES)      their objects, build/obj/SOURCE.o
#   $(call san-objs,SOURCES)  the same under ASan and UBSan, build/san/SOURCE.o.
#                             Whatever has one is linked with the sanitizers.
#   $(LIBWEFT)                libweft, as a prerequisite to link with
#   $(call say,TAG)           starts a quiet recipe line; $(Q) starts the next
#
# Tests print TAP. An entry is a script, or an executable under build/, which
# is then linked as if it were in TEST_PROGRAMS.
#
#   NATIVE_TESTS      run on the host
#   GUEST_TESTS       run on node0 of two nodes, on each kernel
#   GUEST_TESTS_ONCE  the same, but not on 6.1 or iWARP
#   FULL_TESTS        the same, and only by make test-full
#   TESTS_name        the same as GUEST_TESTS_ONCE and FULL_TESTS, for a suite
#   FULL_TESTS_name   with a cluster of its own, such as hbm or pcie
#   CLUSTER_name      that suite's options for tools/vm/run
#   TIMEOUT_name      seconds for the test whose file is called name (120)
#
# make demo and make bench set the machine up and then make run-demo and
# run-bench, to which fragments add prerequisites. For example:
#
#   PROGRAMS += build/bin/tool
#   build/bin/tool: $(call objs,$(wildcard tools/tool/*.c)) $(LIBWEFT)
#   build/bin/tool: private LDLIBS += -lm
#   build/obj/tools/tool/%.o: WEFT_CFLAGS += -DEXAMPLE

silent := $(findstring s,$(firstword -$(MAKEFLAGS)))
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PRECIOUS: build/obj/%.o build/san/%.o build/tsan/%.o

CFLAGS ?= -O2 -g
WEFT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -I. -Ilib/include -fPIC -pthread \
	-Wall -Wextra -Wno-unused-parameter -Wno-sign-compare
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
# Finds build/lib from anywhere up to three folders below build.
RPATH := -Wl,-rpath,'$$ORIGIN/../lib:$$ORIGIN/../../lib:$$ORIGIN/../../../lib'

LIBWEFT := build/lib/libweft.so.1

objs = $(patsubst %.c,build/obj/%.o,$(1))
san-objs = $(patsubst %.c,build/san/%.o,$(1))

ifeq ($(V),1)
Q :=
say = @mkdir -p $(@D)$(newline)
else
Q := @
say = @mkdir -p $(@D); $(if $(silent),,printf '  %-7s %s\n' '$(1)' '$@';)
endif
define newline


endef

# A folder's fragment comes before those of its subfolders.
include $(addsuffix build.mk,$(sort $(dir \
	$(filter-out build/%,$(wildcard */build.mk */*/build.mk)))))

TESTS = $(NATIVE_TESTS) $(GUEST_TESTS) $(GUEST_TESTS_ONCE) $(FULL_TESTS) \
	$(foreach name,$(CLUSTERS),$(TESTS_$(name)) $(FULL_TESTS_$(name)))
EXECUTABLES := $(sort $(PROGRAMS) $(TEST_PROGRAMS) $(filter build/%,$(TESTS)))
LIBRARY_LINKS := $(patsubst %.so.1,%.so,$(filter %.so.1,$(LIBRARIES)))

.PHONY: all tests
all: $(LIBRARIES) $(LIBRARY_LINKS) $(PROGRAMS) $(ALL)
tests: all $(EXECUTABLES)

# User space

flags = $(WEFT_CFLAGS) $(CPPFLAGS) $(CFLAGS)
compile = $(CC) $(flags) -MMD -MP -c -o $@ $<
link = $(CC) $(CFLAGS) $(if $(filter build/san/%.o,$^),$(SANITIZE)) -pthread \
	$(LDFLAGS) $(RPATH) -o $@ $(filter %.o,$^) \
	$(filter %.a %.so %.so.1,$^) $(LDLIBS)

# The flags are noted for make lint.
build/obj/%.o: %.c Makefile
	$(call say,CC) $(compile)
	@printf '%s\n' $(flags) >$(@:.o=.flags)

build/san/%.o: %.c Makefile
	$(call say,CC) $(compile) $(SANITIZE)

$(EXECUTABLES):
	$(call say,LD) $(link)

$(LIBRARIES):
	$(call say,LD) $(link) -shared -Wl,-z,defs,-soname,$(@F) \
		$(addprefix -Xlinker --version-script=,$(filter %.map,$^))

$(LIBRARY_LINKS): %: %.1
	$(call say,LN) ln -sf $(<F) $@

-include $(shell find build/obj build/san -name '*.d' 2>/dev/null)

# The kernel's test harness and checkpatch, from the kernel cache

KSELFTEST := build/extras/tools/testing/selftests
SELFTEST_SOURCES := $(shell find selftests -name '*.c' 2>/dev/null)

build/extras:
	$(call say,LN) extras=$$(tools/vm/kernel extras) && \
		ln -sfn "$$extras" $@

$(call objs,$(SELFTEST_SOURCES)) $(call san-objs,$(SELFTEST_SOURCES)): \
	| build/extras
build/obj/selftests/%.o build/san/selftests/%.o: \
	WEFT_CFLAGS += -isystem $(KSELFTEST)

# The module. KERNEL names one in the cache; without it, KDIR is used.

ifdef KERNEL
KDIR := $(shell tools/vm/kernel '$(KERNEL)')
ifneq ($(.SHELLSTATUS),0)
$(error cannot prepare kernel $(KERNEL))
endif
MODULE := build/kernel/$(KERNEL)/weft.ko
else
KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE := build/kernel/host/weft.ko
.PHONY: $(MODULE)
endif
MODULE_SOURCES := Kbuild driver uapi

.PHONY: module
module: $(MODULE)

# kbuild writes beside the sources, so it is given a tree of links to them.
$(MODULE): $(shell find $(MODULE_SOURCES) 2>/dev/null) \
		$(wildcard $(KDIR)/Module.symvers)
	@test -e '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR): install them,' \
			'or set KDIR, or set KERNEL to 6.1, 6.12 or debug' >&2; \
		exit 1; }
	$(call say,KBUILD) find $(@D) -type l -delete
	$(Q)cp -rsf $(abspath $(MODULE_SOURCES)) $(@D)
	$(Q)$(MAKE) $(if $(Q),-s) -C '$(KDIR)' M=$(abspath $(@D)) \
		$(if $(KERNEL),OFED_DIR=) modules
	$(Q)touch $@

# The guests' dma-buf exporter
EXPORTER_SOURCES := $(wildcard selftests/harness/exporter/*)
build/kernel/%-exporter/weft_exporter.ko: $(EXPORTER_SOURCES) \
		$(wildcard $(KDIR)/Module.symvers)
	$(call say,KBUILD) cp -sf $(abspath $(EXPORTER_SOURCES)) $(@D)
	$(Q)$(MAKE) $(if $(Q),-s) -C '$(KDIR)' M=$(abspath $(@D)) modules
	$(Q)touch $@

# Targets that work on a fresh machine. They run in a second make, since a
# fragment may ask about packages that only setup installs. PACKAGES_name has
# those that only one of them needs.

JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
FRESH := demo bench test test-full lint format docs install deb rpm \
	coverage test-install portability

.PHONY: setup clean $(FRESH) $(addprefix run-,$(FRESH))
setup:
	$(Q)tools/setup

$(FRESH):
	$(Q)tools/setup $(PACKAGES_$@)
	$(Q)$(MAKE) $(JOBS) run-$@

clean:
	$(Q)rm -rf build
