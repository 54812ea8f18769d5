/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a receive context out of another process, as a debugger would. */
#ifndef TOOL_INSPECT_CONTEXT_H
#define TOOL_INSPECT_CONTEXT_H

#include "snapshot.h"

/**
 * struct memory - another process's
 * @read: copies from @from there.  Returns 0 or an errno
 * @budget: the bytes that may still be read, which bounds time and memory
 */
struct memory {
	int (*read)(struct memory *memory, void *to, const void *from,
		    size_t len);
	size_t budget;
};

/*
 * Adds the context whose shared pages are at @mapping to @process, and what it
 * knows of others to @snapshot.  Sets the process's error on a failure.
 */
void context_read(struct memory *memory, uintptr_t mapping,
		  struct process *process, struct snapshot *snapshot);

#endif /* TOOL_INSPECT_CONTEXT_H */
