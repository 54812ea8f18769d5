// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Taking completions to their requests, which may be other threads'. */
#include "request.h"

int request_dispatch(struct request *request,
		     const struct weft_completion *done, int count)
{
	if (count < 0)
		return count;
	for (int i = 0; i < count; i++)
		request_set(done[i].context,
			    done[i].status ?: (int)done[i].len);
	return request_result(request);
}

int request_poll(struct request *request, struct weft_ep *ep)
{
	struct weft_completion done[REQUEST_BATCH];
	int result = request_result(request);

	if (result != REQUEST_PENDING)
		return result;
	return request_dispatch(request, done,
				weft_poll(ep, done, REQUEST_BATCH));
}
