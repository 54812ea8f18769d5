# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Start and destroy the default group again and again, and exit in mid-collective."""

import torch
import torch.distributed as dist
import weft.torch  # noqa: F401
from job import raises

for attempt in range(3):
    if attempt:
        dist.destroy_process_group()
    dist.init_process_group("weft")
    ranks = torch.tensor([dist.get_rank() + 1])
    dist.all_reduce(ranks)
    assert ranks.item() == 3

if dist.get_rank() == 1:
    dist.all_reduce(ranks, async_op=True).get_future()
else:
    with raises(RuntimeError, "the peer closed, exited or was killed"):
        dist.recv(ranks, 1)
