# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make install, uninstall and deb, and the checks of what they give.

VERSION := $(shell sed -n 's/.*define WEFT_VERSION "\(.*\)"/\1/p' lib/include/weft.h)

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

PACKAGES_install = $(PACKAGES_docs)
PACKAGES_deb = $(PACKAGES_docs) build-essential debhelper dh-dkms lintian
PACKAGES_test-install = $(PACKAGES_deb) mmdebstrap
PACKAGES_portability = mmdebstrap gcc-aarch64-linux-gnu

installer = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' \
	VERSION=$(VERSION) tools/packaging/install

run-install: all man
	$(Q)$(installer) add

.PHONY: uninstall
uninstall:
	$(Q)$(installer) remove

run-deb:
	+$(Q)tools/packaging/deb $(VERSION)

run-test-install:
	+$(Q)selftests/tools/install/run

run-portability:
	+$(Q)tools/packaging/portability
