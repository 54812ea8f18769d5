# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Sends and receives."""

import torch
import torch.distributed as dist
from job import LARGE, LAYOUTS, data, same, store


def test_ring(rank, size):
    after, before = (rank + 1) % size, (rank - 1) % size
    for count in 0, 1, 5000, LARGE:
        for layout in LAYOUTS:
            out = layout(torch.zeros(count))
            sent = dist.isend(layout(data(rank, count)), after)
            assert dist.recv(out, before) == before
            sent.wait()
            same(out, data(before, count))


def test_batch(rank, size):
    after, before = (rank + 1) % size, (rank - 1) % size
    out = torch.zeros(LARGE)
    ops = [
        dist.P2POp(dist.isend, data(rank, LARGE), after),
        dist.P2POp(dist.irecv, out, before),
    ]
    for work in dist.batch_isend_irecv(ops):
        work.wait()
    same(out, data(before, LARGE))


def test_tags_and_groups_match_apart(rank, size):
    other = dist.new_group([0, size - 1])
    ways = [(None, 0), (None, 1), (other, 0), (other, 2**31 - 1)]
    if rank == 0:
        for value, (group, tag) in enumerate(ways):
            dist.isend(torch.tensor([value]), size - 1, group, tag)
    elif rank == size - 1:
        out = torch.tensor([-1])
        for value, (group, tag) in reversed(list(enumerate(ways))):
            dist.recv(out, 0, group, tag)
            assert out.item() == value
    dist.barrier()


def test_any_source(rank, size):
    if rank:
        dist.send(torch.tensor([rank]), 0, tag=5)
        return
    out = torch.tensor([-1])
    pairs = sorted((dist.recv(out, tag=5), out.item()) for _ in range(1, size))
    assert pairs == [(each, each) for each in range(1, size)]


def test_futures_of_receives_end_in_any_order(rank, size):
    if rank == 0:
        first, second = (
            dist.irecv(torch.tensor([-1]), 1, tag=tag).get_future() for tag in (1, 2)
        )
        assert second.wait()[0].item() == 2
        assert not first.done()
        store().set("the second has come", "yes")
        assert first.wait()[0].item() == 1
    elif rank == 1:
        dist.send(torch.tensor([2]), 0, tag=2)
        store().wait(["the second has come"])
        dist.send(torch.tensor([1]), 0, tag=1)
