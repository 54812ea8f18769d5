# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

MPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
MPI_LIBS = $(shell pkg-config --libs ompi-c)

LIBWEFT_MPI := build/lib/libweft-mpi.so

LIBRARIES += $(LIBWEFT_MPI)
$(LIBWEFT_MPI): $(call objs,$(wildcard lib/mpi/*.c)) $(LIBWEFT)
$(LIBWEFT_MPI): private LDLIBS += $(MPI_LIBS)
# <mpi.h> makes its own calls visible.
build/obj/lib/mpi/%.o: WEFT_CFLAGS += $(MPI_CFLAGS) -fvisibility=hidden
