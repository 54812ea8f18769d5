/* SPDX-License-Identifier: GPL-2.0 */
/* The work that calls an import's exporter. */
#ifndef WEFT_MEM_IMPORT_WORK_H
#define WEFT_MEM_IMPORT_WORK_H

#include "mem.h"

int weft_import_work_init(void);
void weft_import_work_exit(void);
void weft_imports_work(struct work_struct *work);
unsigned long weft_import_queue_work(struct weft_import *import);
int weft_import_run_work(const struct weft_buf *buf);
int weft_import_wait_error(const struct weft_buf *buf);

#endif /* WEFT_MEM_IMPORT_WORK_H */
