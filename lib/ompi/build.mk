# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# The components are links to one object, so that they share an endpoint. They
# are built for the Open MPI that pkg-config finds.

OMPI_VERSION := $(shell pkg-config --modversion ompi-c 2>/dev/null)
OMPI_DIR := build/lib/weft/openmpi$(firstword $(subst ., ,$(OMPI_VERSION)))
OMPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c pmix))
LIBWEFT_OMPI := $(OMPI_DIR)/libweft-ompi.so
OMPI_COMPONENTS := $(patsubst lib/ompi/%/component.c,$(OMPI_DIR)/mca_%_weft.so, \
	$(wildcard lib/ompi/*/component.c))

LIBRARIES += $(LIBWEFT_OMPI)
ALL += $(OMPI_COMPONENTS)
$(LIBWEFT_OMPI): $(call objs,$(wildcard lib/ompi/*.c lib/ompi/*/*.c)) $(LIBWEFT)
$(LIBWEFT_OMPI): private LDLIBS += $(shell pkg-config --libs ompi-c) \
	$(PMIX_LIBS) -lopen-pal
# Open MPI unloads components while libweft's fork handlers are still set.
$(LIBWEFT_OMPI): private LDFLAGS += -flto=auto -Wl,-z,nodelete,--as-needed
# Open MPI's free lists swap two words at once.
OMPI_CODE_FLAGS := -fvisibility=hidden -flto -fno-plt -fno-tree-slp-vectorize \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-mcx16)
build/obj/lib/ompi/%.o: WEFT_CFLAGS += $(OMPI_CFLAGS) $(OMPI_CODE_FLAGS)

$(OMPI_COMPONENTS): | $(LIBWEFT_OMPI)
	$(call say,LN) ln -sf $(notdir $(LIBWEFT_OMPI)) $@
