#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Train a small network with DistributedDataParallel over weft.

    torchrun --nproc_per_node 2 ddp.py
    mpirun -np 2 python3 ddp.py
    python3 ddp.py --alone

All three print the same losses. The last uses neither weft nor a launcher.
"""

import sys

import torch
import torch.distributed as dist
import weft.torch  # noqa: F401
from torch import nn

STEPS = 40
# Any number of ranks up to 10 divides this.
SAMPLES = 2520


def main() -> None:
    alone = "--alone" in sys.argv
    rank, size = 0, 1
    if not alone:
        dist.init_process_group("weft")
        rank, size = dist.get_rank(), dist.get_world_size()

    torch.manual_seed(0)
    inputs = torch.randn(SAMPLES, 8, dtype=torch.float64)
    labels = inputs.sin().sum(1, keepdim=True)
    inputs, labels = inputs[rank::size], labels[rank::size]

    model = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1)).double()
    if not alone:
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    for step in range(STEPS + 1):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), labels)
        loss.backward()
        optimizer.step()
        if step % 10 == 0:
            if not alone:
                dist.all_reduce(loss.detach(), dist.ReduceOp.AVG)
            if rank == 0:
                print(f"step {step} loss {loss.item():.8f}")

    if not alone:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
