/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The shared segment that each rank has for each window.  Ranks on its node map
 * it, and the others reach it as a region.  weft's atomics are atomic against
 * the CPU's, so both kinds of rank can use one word.
 */
#ifndef WEFT_OMPI_OSC_SEGMENT_H
#define WEFT_OMPI_OSC_SEGMENT_H

#include <stddef.h>
#include <stdint.h>

#define OSC_LINE 64
#define OSC_MAILBOX_SIZE (1U << 20)
#define OSC_ATTACHMENTS_MAX (1U << 16)
/* A window has at most the square of this many ranks. */
#define OSC_DIRECTORY_MAX 2048

/**
 * struct osc_area - contiguous memory of a window
 * @base: its address in its own process; in a shared window, its offset
 * @len: its size
 * @key: of its region
 * @writable: the region takes puts and atomics too
 */
struct osc_area {
	uint64_t base;
	uint64_t len;
	uint64_t key;
	uint64_t writable;
};

/**
 * struct osc_descriptor - what an origin must know of a target
 * @area: its memory, unless the window is dynamic
 * @shmem_key: of its segment
 * @control_key: of the region over its struct osc_control
 * @disp_unit: as it gave it
 * @error: why it could not make its part of the window
 */
struct osc_descriptor {
	struct osc_area area;
	uint64_t shmem_key;
	uint64_t control_key;
	int32_t disp_unit;
	int32_t error;
};

/* See ticket.h. */
struct osc_ticket_lock {
	uint64_t requests;
	uint64_t releases;
	uint64_t holds;
} __attribute__((aligned(OSC_LINE)));

/**
 * struct osc_control - the start of a segment; pages come as they are touched
 * @epoch_lock: what MPI_Win_lock() takes
 * @global_lock: rank 0's parts MPI_Win_lock_all() from all exclusive locks
 * @accumulate_lock: shared for atomics, and exclusive to read, modify and write
 * @attach_lock: guards @attachments and their number
 * @nr_attachments: of a dynamic window
 * @nr_detaches: so far; an origin's copies of attachments last while this does
 * @mail_reserved: bytes of @mailbox that origins have asked for
 * @mail_written: bytes that they have been given and have filled
 * @directory: the descriptors of this rank's row; see target.h
 * @mailbox: see mailbox.h
 * @attachments: of a dynamic window, in order of address
 */
struct osc_control {
	struct osc_ticket_lock epoch_lock;
	struct osc_ticket_lock global_lock;
	struct osc_ticket_lock accumulate_lock;
	struct osc_ticket_lock attach_lock;
	uint64_t nr_attachments;
	uint64_t nr_detaches;
	uint64_t mail_reserved;
	uint64_t mail_written;
	struct osc_descriptor directory[OSC_DIRECTORY_MAX];
	uint64_t mailbox[OSC_MAILBOX_SIZE / sizeof(uint64_t)];
	struct osc_area attachments[];
};

#define OSC_CONTROL(field) offsetof(struct osc_control, field)

/* Where an allocated window's memory starts, aligned for every page size. */
#define OSC_DATA_OFFSET ((sizeof(struct osc_control) | 0xffff) + 1)

#endif /* WEFT_OMPI_OSC_SEGMENT_H */
