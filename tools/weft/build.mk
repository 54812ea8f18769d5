# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

PROGRAMS += build/bin/weft
build/bin/weft: $(call objs,$(wildcard tools/weft/*.c tools/weft/*/*.c)) \
	$(LIBWEFT)
build/bin/weft: private LDLIBS += -ljson-c -lm $(PMIX_LIBS) $(TOPO_LIBS)

# PMIx's headers are not written for these warnings.
PMIX_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags pmix))
PMIX_LIBS = $(shell pkg-config --libs-only-L --libs-only-l pmix)
build/obj/tools/weft/job_pmix.o: WEFT_CFLAGS += $(PMIX_CFLAGS)

TOPO_LIBS := -lhwloc -lxml2
$(foreach kind,obj fuzz,build/$(kind)/tools/weft/topo/%.o): WEFT_CFLAGS += \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags libxml-2.0))
