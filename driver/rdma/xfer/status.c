// SPDX-License-Identifier: GPL-2.0
/* How a transfer ended: as an errno, and as a status on the wire. */
#include "flow.h"

/* The statuses that mean the same on both sides. */
static const int errors[WEFT_NR_STATUSES] = {
	[WEFT_ST_RESET] = -ESRCH,	[WEFT_ST_PROTOCOL] = -EBADMSG,
	[WEFT_ST_NO_MEMORY] = -ENOMEM,	[WEFT_ST_NO_REGION] = -EKEYREVOKED,
	[WEFT_ST_RANGE] = -ERANGE,	[WEFT_ST_NO_RIGHT] = -EOPNOTSUPP,
	[WEFT_ST_MISALIGNED] = -EINVAL, [WEFT_ST_FULL] = -ENOSPC,
	[WEFT_ST_DAMAGED] = -EILSEQ,	[WEFT_ST_NO_MAPPING] = -ENOMEDIUM,
	[WEFT_ST_STALLED] = -ETIMEDOUT,
};

/* Any other error is blamed on the buffer, with @fault. */
u8 weft_status_of(int error, enum weft_status fault)
{
	u8 status;

	for (status = WEFT_ST_OK; status < WEFT_NR_STATUSES; status++)
		if (errors[status] == error)
			return status;
	return fault;
}

/* @own_fault is the status that blames this side's buffer. */
int weft_status_error(u8 status, u8 own_fault)
{
	if (status == WEFT_ST_OK)
		return 0;
	if (status == WEFT_ST_SEND_FAULT || status == WEFT_ST_RECV_FAULT)
		return status == own_fault ? -EFAULT : -EREMOTEIO;
	return errors[status] ?: -EBADMSG;
}
