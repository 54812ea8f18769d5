#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Time weft and Gloo in turn, in one job.

usage: probe.py RANK SIZE URL ROUNDS allreduce|ddp

Rank 0 prints lines of a back end, a size in bytes, and microseconds for a call.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
import weft.torch  # noqa: F401
from torch import nn

BATCHES = 5
BATCH_S = 0.02
# Six such layers have 25 MB of gradients.
WIDTH = 1024
LAYERS = 6
ROWS = 32

Step = Callable[[], object]
# A size in bytes, and for each back end a step of that size.
Trials = Iterator[tuple[int, dict[str, Step]]]


def seconds(step: Step, calls: int) -> float:
    """For one call, on the slowest rank."""
    dist.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        step()
    took = torch.tensor((time.perf_counter() - start) / calls)
    dist.all_reduce(took, dist.ReduceOp.MAX)
    return float(took)


def allreduces(groups: dict[str, Any]) -> Trials:
    for size in (4096 << 2 * power for power in range(8)):
        tensor = torch.ones(size // 4)
        for group in groups.values():
            dist.all_reduce(tensor.fill_(1), group=group)
            assert tensor.eq(dist.get_world_size()).all()
        # Any other value would grow without bound.
        tensor.zero_()
        yield (
            size,
            {
                name: partial(dist.all_reduce, tensor, group=group)
                for name, group in groups.items()
            },
        )


def training_step(group: Any) -> Step:
    layers = (
        each for _ in range(LAYERS) for each in (nn.Linear(WIDTH, WIDTH), nn.Tanh())
    )
    model = nn.parallel.DistributedDataParallel(
        nn.Sequential(*layers), process_group=group
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(ROWS, WIDTH)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


def training_steps(groups: dict[str, Any]) -> Trials:
    size = LAYERS * (WIDTH + 1) * WIDTH * 4
    yield size, {name: training_step(group) for name, group in groups.items()}


def main(rank: str, size: str, url: str, rounds: str, test: str) -> None:
    # As torchrun has it.
    torch.set_num_threads(1)
    dist.init_process_group("gloo", url, world_size=int(size), rank=int(rank))
    groups = {"weft": dist.new_group(backend="weft"), "Gloo": dist.new_group()}
    for length, steps in {"allreduce": allreduces, "ddp": training_steps}[test](groups):
        calls = {
            name: int(BATCH_S / min(seconds(step, 2) for _ in range(2))) + 1
            for name, step in steps.items()
        }
        for _ in range(int(rounds)):
            for name, step in steps.items():
                took = statistics.median(
                    seconds(step, calls[name]) for _ in range(BATCHES)
                )
                if rank == "0":
                    print(name, length, took * 1e6, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
