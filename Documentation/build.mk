# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make docs builds the manual into build/docs, and the man pages into build/man.

PACKAGES_docs := python3-sphinx linux-kbuild-6.1
KERNEL_DOC := /usr/lib/linux-kbuild-6.1/scripts/kernel-doc -Werror
SPHINX = sphinx-build -q -W -j auto -D release=$(VERSION)

HEADERS := lib/include/weft.h $(wildcard lib/include/weft/*.h)
DOC_FILES := $(wildcard Documentation/*.* Documentation/examples/*.c)

.PHONY: man
man: build/man/weft.1 build/man/weft_open.3
run-docs: build/docs/index.html man

# The sources, with a page of reference for each header
build/manual/index.rst: $(DOC_FILES) $(HEADERS)
	$(call say,KDOC) rm -rf $(@D) && cp -r Documentation $(@D)
	$(Q)mkdir $(@D)/reference
	$(Q)set -e; for header in $(HEADERS); do \
		name=$${header#lib/include/}; \
		{ echo "<$$name>" | sed 'p; s/./=/g'; echo; \
		$(KERNEL_DOC) -rst $$header; } \
			>$(@D)/reference/$$(basename $$name .h).rst; \
	done

build/docs/index.html: build/manual/index.rst
	$(call say,SPHINX) $(SPHINX) -b html $(<D) $(@D)

build/man/weft.1: build/manual/index.rst
	$(call say,SPHINX) $(SPHINX) -b man -d build/manual/.man $(<D) $(@D)

# kernel-doc prints all pages as one, and takes them to be the kernel's.
build/man/weft_open.3: $(HEADERS)
	$(call say,KDOC) rm -f $(@D)/*.3
	$(Q)set -e; for header in $(HEADERS); do \
		$(KERNEL_DOC) -man $$header >$(@D)/all; \
		awk -v header=$${header#lib/include/} -v folder=$(@D) \
			-f Documentation/man.awk $(@D)/all; \
	done; rm $(@D)/all
