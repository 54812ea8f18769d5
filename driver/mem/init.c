// SPDX-License-Identifier: GPL-2.0
/* What mem/ sets up when the module is loaded. */
#include "import.h"
#include "reclaim.h"
#include "vmap.h"

int weft_mem_init(void)
{
	int err = weft_reclaim_init();

	if (err)
		return err;
	err = weft_vmap_init();
	if (err)
		goto out_reclaim;
	err = weft_import_work_init();
	if (!err)
		return 0;

	weft_vmap_exit();
out_reclaim:
	weft_reclaim_exit();
	return err;
}

/* Every context has been freed. */
void weft_mem_exit(void)
{
	weft_import_work_exit();
	weft_vmap_exit();
	mmu_notifier_synchronize();
	weft_reclaim_exit();
}
