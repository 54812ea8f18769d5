# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# build/python is the package as installed, for PYTHONPATH. Its extensions use
# only Python's stable ABI, so they serve later Pythons too.
# With PYTHON set to nothing, make leaves the package out.

PYTHON ?= /usr/bin/python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c \
	'import sysconfig; print(sysconfig.get_path("include"))')
PYTHON_NATIVE := $(patsubst %,build/python/weft/_%.abi3.so,native direct)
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
build/obj/lib/python/native/direct.o: WEFT_CFLAGS += -isystem $(PYTHON_INCLUDE)

build/python/weft/_native.abi3.so: build/obj/lib/python/native.o
build/python/weft/_direct.abi3.so: build/obj/lib/python/native/direct.o

# Python's own symbols stay undefined, which LIBRARIES would not allow.
$(PYTHON_NATIVE): $(call objs,$(addprefix lib/python/native/,post.c queue.c)) \
		$(LIBWEFT)
	$(call say,LD) $(link) -shared
