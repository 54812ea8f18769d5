# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A check that passes leaves a stamp in build/lint, and is not repeated until
# its file changes. FILES narrows lint and format to some files or folders.

ifneq ($(filter run-lint run-format,$(MAKECMDGOALS)),)
LINT_FILES := $(shell git ls-files --cached --others --exclude-standard -- $(FILES))
ifneq ($(.SHELLSTATUS),0)
$(error make lint and make format need a git checkout)
endif
LINT_FILES := $(wildcard $(LINT_FILES))
LINT_C := $(filter %.c %.h,$(LINT_FILES))
LINT_TIDY := $(filter lib/%.c tools/%.c,$(LINT_C))
LINT_SHELL := $(sort $(filter %.sh,$(LINT_FILES)) $(shell \
	awk '/^#!.*sh$$/ { print FILENAME } { nextfile }' $(LINT_FILES) /dev/null))

run-lint: $(LINT_C:%=build/lint/%.style) $(LINT_TIDY:%=build/lint/%.tidy) \
		$(LINT_SHELL:%=build/lint/%.shell) \
		$(if $(filter driver/%,$(LINT_C)),build/lint/sparse)
	$(Q)tools/lint/spdx $(LINT_FILES)

run-format:
	$(if $(LINT_C),$(Q)clang-format -i $(LINT_C))
endif

build/lint/%.style: % .clang-format tools/lint/checkpatch | build/extras
	$(call say,STYLE) clang-format --dry-run -Werror $<
	$(Q)tools/lint/checkpatch $<
	$(Q)touch $@

# The object brings the file's flags, and its dependence on headers.
build/lint/%.c.tidy: %.c build/obj/%.o .clang-tidy
	$(call say,TIDY) xargs -d '\n' -a build/obj/$*.flags \
		$(CC) -Werror -S -o /dev/null $<
	$(Q)xargs -d '\n' -a build/obj/$*.flags clang-tidy --quiet $< -- \
		-fno-caret-diagnostics -Wno-unknown-warning-option
	$(Q)touch $@

build/lint/%.shell: % .shellcheckrc
	$(call say,SHELL) shellcheck $<
	$(Q)touch $@

build/lint/sparse: $(shell find Kbuild driver uapi 2>/dev/null) tools/lint/sparse
	+$(call say,SPARSE) tools/lint/sparse
	$(Q)touch $@
