// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The families of NICs, after their drivers in Linux 6.12.  A limit marked
 * "firmware" is not in the driver, so its value here is only a likely one.
 * rxe has room for 32 scatter entries and 512 bytes of inline data.
 */
#include <linux/module.h>
#include <linux/string.h>

#include "profile.h"

static const struct strict_profile profiles[] = {
	{
		.name = "mlx5",
		.gbps = 400,
		.send_sge = 30,
		.recv_sge = 32, /* firmware, as are all that follow */
		.inline_max = 512,
		.qp_wr = 8192,
		.srq_wr = 32767,
		.cqe = 4194303,
		.mr = 1 << 24,
		.mr_pages = 65536,
	},
	{
		.name = "bnxt",
		.gbps = 200,
		.send_sge = 6,
		.recv_sge = 6,
		.inline_max = 96,
		.qp_wr = 4351,
		.srq_wr = 8191, /* firmware */
		.cqe = 1048575, /* firmware */
		.mr = 256, /* of 65,536: the share of one peer in 256 */
		.mr_pages = 512,
		.srq_below_max = true,
	},
	{
		.name = "e810",
		.gbps = 100,
		.send_sge = 13,
		.recv_sge = 13,
		.inline_max = 101,
		.qp_wr = 4063,
		.cqe = 1048574,
		.mr = 1 << 22, /* firmware */
		.mr_pages = 262144,
	},
	{
		.name = "cxgb4",
		.gbps = 100,
		.send_sge = 17,
		.recv_sge = 4,
		.inline_max = 280,
		.qp_wr = 8189,
		.srq_wr = 8189,
		.cqe = 65518,
		.mr = 65536, /* firmware */
		.mr_pages = 128,
	},
	{
		.name = "hfi1",
		.gbps = 100,
		.send_sge = 32, /* of 96 */
		.recv_sge = 32,
		.qp_wr = 16383,
		.srq_wr = 131071,
		.cqe = 3145727,
		.mr = 65536,
		.mr_pages = U32_MAX,
		.keeps_completions = true,
	},
	{
		.name = "efa",
		.gbps = 100,
		.send_sge = 2, /* firmware, as are all that follow */
		.recv_sge = 3,
		.inline_max = 32,
		.qp_wr = 4096,
		.cqe = 1048576,
		.mr = 262144,
		.user_only = true,
	},
};

static char *nic = "mlx5";
module_param(nic, charp, 0644);
MODULE_PARM_DESC(nic, "The family of the devices that are added from now on");

static unsigned int max_mr;
module_param(max_mr, uint, 0644);
MODULE_PARM_DESC(max_mr, "Their memory regions, or 0 for the family's");

/* The profile for a new device, by the module's parameters. */
int strict_profile_get(struct strict_profile *profile)
{
	int i, err = -EINVAL;

	kernel_param_lock(THIS_MODULE);
	for (i = 0; i < ARRAY_SIZE(profiles); i++) {
		if (!sysfs_streq(nic, profiles[i].name))
			continue;
		*profile = profiles[i];
		profile->mr = max_mr ?: profile->mr;
		err = 0;
	}
	if (err)
		pr_err("no family of NICs is called %s\n", nic);
	kernel_param_unlock(THIS_MODULE);
	return err;
}
