# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

LIBWEFT_SOURCES := $(wildcard $(patsubst %,lib/%/*.c,core dev link api coll \
	coll/shm mem))

LIBRARIES += $(LIBWEFT)
$(LIBWEFT): $(call objs,$(LIBWEFT_SOURCES)) lib/libweft.map

# The links call the core on every message, so let the compiler see across.
# Joining two fresh stores into one vector load would stall each message.
$(call objs,$(LIBWEFT_SOURCES)): WEFT_CFLAGS += -fvisibility=hidden \
	-fno-semantic-interposition -flto -fno-tree-slp-vectorize
$(LIBWEFT): private LDFLAGS += -flto=auto -Wl,-Bsymbolic-functions
# The thread of a cancelled weft_resolve_start() may outlive every endpoint.
$(LIBWEFT): private LDFLAGS += -Wl,-z,nodelete
$(LIBWEFT): private LDLIBS += -lrdmacm -libverbs -lhwloc -ldaxctl

# Whatever links the library's objects, as tests on the model do, needs hwloc.
LDLIBS += $(if $(filter %/lib/coll/shm/topology.o,$^),-lhwloc)

# Reductions are loops for the compiler to vectorise.
$(foreach kind,obj san tsan fuzz,build/$(kind)/lib/coll/reduce.o): WEFT_CFLAGS += \
	-fopenmp-simd -fno-trapping-math
build/fuzz/lib/coll/reduce.o: WEFT_CFLAGS += -Wno-pass-failed
# With a path of its own, it would ignore the program's choice of rdma-core.
$(LIBWEFT): private RPATH :=
