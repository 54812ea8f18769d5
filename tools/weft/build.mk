# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

PROGRAMS += $(if $(wildcard lib/build.mk),build/bin/weft)
build/bin/weft: $(call objs,$(wildcard tools/weft/*.c tools/weft/*/*.c)) \
	$(LIBWEFT)
build/bin/weft: private LDLIBS += -ljson-c -lm
