# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

OFI_SUPPORT := selftests/ofi/side.c $(wildcard selftests/harness/*.c)
OFI_TESTS := $(addprefix build/selftests/ofi/,attributes collective \
	completion limits messages regions services waiting)

GUEST_TESTS += $(OFI_TESTS)
$(OFI_TESTS): build/%: build/obj/%.o $(call objs,$(OFI_SUPPORT)) $(LIBWEFT)
build/selftests/ofi/completion: $(call objs,selftests/rdma/fabric.c)

# Those that need one process also run on the model of the module, under the
# sanitizers. The program exports the library's calls to the provider.
OFI_NATIVE_TESTS := $(patsubst %,build/selftests/ofi/%-native,attributes \
	collective limits messages services)
SAN_PROVIDER := build/san/lib/libweft-fi.so

NATIVE_TESTS += $(OFI_NATIVE_TESTS)
$(OFI_NATIVE_TESTS): build/%-native: build/san/%.o \
	$(call san-objs,$(OFI_SUPPORT) $(MODEL_SOURCES)) | $(SAN_PROVIDER)
$(OFI_NATIVE_TESTS): private LDFLAGS += -rdynamic
$(SAN_PROVIDER): $(call san-objs,$(PROVIDER_SOURCES))
	$(call say,LD) $(link) -shared -lfabric

$(OFI_TESTS) $(OFI_NATIVE_TESTS): private LDLIBS += -lfabric
