# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make install, uninstall and deb, and the checks of what they give.

VERSION := $(shell sed -n 's/.*define WEFT_VERSION "\(.*\)"/\1/p' lib/include/weft.h)

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

PACKAGES_install = $(PACKAGES_docs)
PACKAGES_deb = $(PACKAGES_docs) build-essential debhelper dh-dkms lintian
PACKAGES_test-install = $(PACKAGES_deb) mmdebstrap
PACKAGES_portability = dkms mmdebstrap gcc-aarch64-linux-gnu qemu-system-arm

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

# The messages, and whatever leans on driver/backports.h
OLDEST_TESTS := $(filter-out %/io_uring,$(MSG_TESTS)) $(RMA_TESTS) \
	$(addprefix build/selftests/,msg/no_io_uring fault/absent_pages \
	fault/bad_buffers mem/pin_cache mem/remapped_pages)

run-portability: $(OLDEST_TESTS)
	+$(Q)tools/packaging/portability '$(OLDEST_TESTS)' '$(MSG_TESTS)'
