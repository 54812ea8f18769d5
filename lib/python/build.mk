# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# build/python is the package as installed, for PYTHONPATH. Its extension uses
# only Python's stable ABI, so it serves other Pythons than the one that built it.
# With PYTHON set to nothing, make leaves the package out.

PYTHON ?= /usr/bin/python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c \
	'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_NATIVE := build/python/weft/_native.abi3.so
PYTHON_LINKS := $(patsubst lib/%,build/%,$(wildcard $(addprefix lib/python/weft/, \
	*.py *.pyi py.typed */*.py)))

.PHONY: python
ALL += $(if $(PYTHON),python)
python: $(PYTHON_NATIVE) $(PYTHON_LINKS)

$(PYTHON_LINKS): build/%: | lib/%
	$(call say,LN) ln -sfr lib/$* $@

build/obj/lib/python/native.c: lib/python/native/binding.py \
		$(wildcard lib/python/native/*.h lib/include/*.h lib/include/weft/*.h)
	$(call say,CFFI) $(PYTHON) $< $@ >/dev/null
	$(Q)touch $@

build/obj/lib/python/native.o: build/obj/lib/python/native.c
	$(call say,CC) $(CC) $(flags) -Ilib/python/native \
		-isystem $(PYTHON_INCLUDE) -c -o $@ $<

build/obj/lib/python/%.o: WEFT_CFLAGS += -fvisibility=hidden

# Python's own symbols stay undefined, which LIBRARIES would not allow.
$(PYTHON_NATIVE): build/obj/lib/python/native.o \
		$(call objs,$(wildcard lib/python/native/*.c)) $(LIBWEFT)
	$(call say,LD) $(link) -shared
