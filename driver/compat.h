/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that weft builds for.  Kbuild probes. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <linux/mm.h>

#ifndef WEFT_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifdef WEFT_HAVE_GUP_VMAS
#define pin_user_pages_remote(mm, start, nr, flags, pages, locked) \
	pin_user_pages_remote(mm, start, nr, flags, pages, NULL, locked)
#endif

#endif /* WEFT_COMPAT_H */
