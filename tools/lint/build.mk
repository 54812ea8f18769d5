# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A check that passes leaves a stamp in build/lint, and is not repeated until
# its file changes. FILES narrows lint and format to some files or folders;
# the layers are checked, over the whole tree, if those include their rules.

ifneq ($(filter run-lint run-format,$(MAKECMDGOALS)),)
LINT_FILES := $(shell git ls-files --cached --others --exclude-standard -- $(FILES))
ifneq ($(.SHELLSTATUS),0)
$(error make lint and make format need a git checkout)
endif
LINT_FILES := $(wildcard $(LINT_FILES))
LINT_C := $(filter %.c %.h,$(LINT_FILES))
LINT_TIDY := $(filter lib/%.c tools/%.c,$(LINT_C))
# $(call lint-scripts,SUFFIX,INTERPRETER): the files that have either
lint-scripts = $(sort $(filter %$(1),$(LINT_FILES)) $(shell awk \
	'/^#!.*$(2)$$/ { print FILENAME } { nextfile }' $(LINT_FILES) /dev/null))
LINT_SHELL := $(call lint-scripts,.sh,sh)
LINT_PYTHON := $(call lint-scripts,.py,python3)
LINT_PYTHON += $(filter %.pyi,$(LINT_FILES))
LINT_TYPED := $(filter-out selftests/% lib/python/weft/%,$(LINT_PYTHON))

# Style is checked a folder at a time, in the files that have no fresh stamp.
LINT_STALE := $(shell for file in $(LINT_C); do \
	for input in $$file .clang-format tools/lint/style; do \
		[ build/lint/$$file.style -nt $$input ] || echo $$file; done; done)
LINT_STYLES := $(addprefix lint-style/,$(sort $(dir $(LINT_STALE))))
.PHONY: $(LINT_STYLES)
$(LINT_STYLES): files = $(sort $(foreach file,$(LINT_STALE), \
	$(if $(filter $@,lint-style/$(dir $(file))),$(file))))
$(LINT_STYLES): lint-style/%: | build/extras
	$(Q)tools/lint/style $(files)
	$(Q)mkdir -p build/lint/$* && touch $(files:%=build/lint/%.style)

run-lint: $(LINT_STYLES) $(LINT_TIDY:%=build/lint/%.tidy) \
		$(LINT_SHELL:%=build/lint/%.shell) \
		$(LINT_TYPED:%=build/lint/%.types) \
		$(if $(filter lib/python/weft/%,$(LINT_PYTHON)),build/lint/package) \
		$(if $(filter driver/%,$(LINT_C)),build/lint/sparse) \
		$(if $(filter tools/lint/layers.rules,$(LINT_FILES)),lint-layers)
	$(Q)tools/lint/spdx $(LINT_FILES)
	$(if $(LINT_PYTHON),$(Q)tools/lint/ruff check -q $(LINT_PYTHON))
	$(if $(LINT_PYTHON),$(Q)tools/lint/ruff format -q --diff $(LINT_PYTHON))

run-format:
	$(if $(LINT_C),$(Q)clang-format -i $(LINT_C))
	$(if $(LINT_PYTHON),$(Q)tools/lint/ruff format -q $(LINT_PYTHON))

.PHONY: lint-layers
lint-layers: $(call objs,$(shell find lib tools -name '*.c')) build/lint/sparse
	$(Q)tools/lint/layers
endif

# The object brings the file's flags, and its dependence on headers. The analyzer
# spends most of its time on the few functions that exhaust its budget of nodes.
build/lint/%.c.tidy: %.c build/obj/%.o .clang-tidy
	$(call say,TIDY) xargs -d '\n' -a build/obj/$*.flags \
		$(CC) -Werror -S -o /dev/null $<
	$(Q)xargs -d '\n' -a build/obj/$*.flags clang-tidy --quiet $< -- \
		-fno-caret-diagnostics -Wno-unknown-warning-option \
		-Xclang -analyzer-config -Xclang max-nodes=50000
	$(Q)touch $@

build/lint/%.shell: % .shellcheckrc
	$(call say,SHELL) shellcheck $<
	$(Q)touch $@

# The Python package is checked whole, and scripts are checked against it.
LINT_PACKAGE := $(wildcard lib/python/weft/*.py* lib/python/weft/*/*.py)
build/lint/package: $(LINT_PACKAGE) .mypy.ini
	$(call say,MYPY) mypy lib/python/weft
	$(Q)touch $@

build/lint/%.types: % $(LINT_PACKAGE) .mypy.ini
	$(call say,MYPY) mypy $<
	$(Q)touch $@

build/lint/sparse: $(shell find Kbuild driver uapi 2>/dev/null) tools/lint/sparse
	+$(call say,SPARSE) tools/lint/sparse
	$(Q)touch $@
