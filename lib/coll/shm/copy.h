/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copying a team's data. */
#ifndef WEFT_COLL_SHM_COPY_H
#define WEFT_COLL_SHM_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void team_copy(void *to, const void *from, size_t len);
void team_copy_past_cache(void *to, const void *from, size_t len);
void team_prefetch_to_write(char *buffer, size_t len);
bool team_outgrows_cache(uint32_t size, size_t bytes);

#endif /* WEFT_COLL_SHM_COPY_H */
