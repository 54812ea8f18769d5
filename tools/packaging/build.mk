# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# make install, uninstall, deb and rpm, and the checks of what they give.

VERSION := $(shell sed -n 's/.*define WEFT_VERSION "\(.*\)"/\1/p' lib/include/weft.h)

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# Where Python looks under PREFIX, or else where it would if it were there.
PYTHONDIR ?= $(shell $(PYTHON) -c 'import site, sys; \
	lib = sys.argv[1] + "/lib"; \
	print(next((p for p in site.getsitepackages() if p.startswith(lib)), \
		lib + "/python%d.%d/site-packages" % sys.version_info[:2]))' '$(PREFIX)')
$(PYTHON_NATIVE): private RPATH += -Wl,-rpath,'$$ORIGIN/../../..'

# For an Open MPI that lacks its internal headers, OMPI_SOURCE is its tarball.
ifdef OMPI_SOURCE
OMPI_CFLAGS += $(patsubst %,-isystem build/ompi/%,. opal/include orte/include \
	ompi/include)
$(call objs,$(wildcard lib/ompi/*.c lib/ompi/*/*.c)): | build/ompi/config.status
build/ompi/config.status: $(OMPI_SOURCE)
	$(call say,CONFIG) tools/packaging/ompi-headers $< $(@D)
endif

PACKAGES_install = $(PACKAGES_docs)
PACKAGES_deb = $(PACKAGES_docs) build-essential debhelper dh-dkms dh-python \
	lintian
PACKAGES_rpm = $(PACKAGES_docs) rpm rpmlint
PACKAGES_test-install = $(PACKAGES_deb) mmdebstrap
PACKAGES_portability = dkms mmdebstrap gcc-aarch64-linux-gnu qemu-system-arm

installer = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' \
	PYTHONDIR='$(if $(PYTHON),$(PYTHONDIR))' \
	VERSION=$(VERSION) tools/packaging/install

run-install: all man
	$(Q)$(installer) add

.PHONY: uninstall
uninstall:
	$(Q)$(installer) remove

run-deb:
	+$(Q)tools/packaging/deb $(VERSION)

run-rpm:
	+$(Q)tools/packaging/rpm $(VERSION) '$(OMPI_SOURCE)'

run-test-install:
	+$(Q)selftests/tools/install/run

# The messages, and whatever leans on driver/backports.h
OLDEST_TESTS := $(filter-out %/io_uring,$(MSG_TESTS)) $(RMA_TESTS) \
	$(addprefix build/selftests/,msg/no_io_uring fault/absent_pages \
	fault/bad_buffers mem/pin_cache mem/remapped_pages)

run-portability: $(OLDEST_TESTS)
	+$(Q)tools/packaging/portability '$(OLDEST_TESTS)' '$(MSG_TESTS)'
