# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Bad arguments, ranks that are late or disagree, and at last one that is killed."""

import os
import signal
from datetime import timedelta

import torch
import torch.distributed as dist
from job import LARGE, data, raises, store
from torch.nn.parallel import DistributedDataParallel
from training import batches, loss_of, network

BRIEF = timedelta(milliseconds=100)
GONE = "the peer closed, exited or was killed"


class OnGpu(torch.Tensor):
    """A CUDA tensor with no memory, which a build for CPUs can make too."""

    @staticmethod
    def __new__(cls):
        return torch.Tensor._make_wrapper_subclass(cls, (4,), device="cuda")

    @classmethod
    def __torch_dispatch__(cls, *arguments, **named):
        raise AssertionError("the tensor was used")

    __torch_function__ = torch._C._disabled_torch_function_impl


def test_a_cuda_tensor_points_to_the_plug_in(rank, size):
    tensor, other = OnGpu(), (rank + 1) % size
    assert tensor.is_cuda
    for call in (
        lambda: dist.all_reduce(tensor),
        lambda: dist.group.WORLD.broadcast(tensor, 0),
        lambda: dist.all_gather([tensor] * size, torch.ones(4)),
        lambda: dist.reduce_scatter(torch.ones(4), [tensor] * size),
        lambda: dist.send(tensor, other),
        lambda: dist.recv(tensor, other),
    ):
        with raises(RuntimeError, "NCCL plug-in, as Documentation/gpu.rst"):
            call()
    dist.barrier()


def test_bad_arguments_leave_the_group_working(rank, size):
    world, one = dist.group.WORLD, torch.ones(1)
    with raises(ValueError, "torch.float32 by BXOR"):
        dist.all_reduce(one, dist.ReduceOp.BXOR)
    with raises(ValueError, "torch.int32 by AVG"):
        dist.all_reduce(one.int(), dist.ReduceOp.AVG)
    with raises(ValueError, f"1 tensors for {size} ranks"):
        dist.all_gather([one], one)
    with raises(ValueError, f"should have {4 * size}"):
        dist.all_gather_into_tensor(torch.ones(size + 1), one)
    with raises(ValueError, "do not divide"):
        dist.all_to_all_single(torch.ones(size + 1), torch.ones(size + 1))
    with raises(ValueError, "no rank -1"):
        world.send([one], -1, 0)
    with raises(ValueError, f"no rank {size}"):
        world.broadcast(one, size)
    with raises(RuntimeError, "layout torch.sparse_coo"):
        dist.broadcast(one.to_sparse(), 0)
    dist.all_reduce(one)
    assert one.item() == size


def test_a_message_that_is_too_long(rank, size):
    if rank == 0:
        dist.send(torch.ones(3), 1)
    elif rank == 1:
        with raises(RuntimeError, "12 bytes"):
            dist.recv(torch.ones(2), 0)


def test_ranks_that_disagree(rank, size):
    group = dist.new_group()
    dist.barrier()
    with raises(RuntimeError, "disagree"):
        dist.all_reduce(torch.ones(3 + (rank == 1)), group=group)


def test_a_wait_that_times_out_may_be_repeated(rank, size):
    tensor = torch.ones(1)
    if rank:
        store().wait(["rank 0 has timed out"])
    work = dist.all_reduce(tensor, async_op=True)
    if not rank:
        with raises(RuntimeError, "timed out"):
            work.wait(BRIEF)
        store().set("rank 0 has timed out", "yes")
    work.wait()
    assert tensor.item() == size


def test_the_time_out_fails_the_group_on_every_rank(rank, size):
    group = dist.new_group()
    dist.barrier()
    if rank == 0:
        group.set_timeout(BRIEF)
        with raises(RuntimeError, "timed out after 0.1 s"):
            dist.recv(torch.ones(1), 1, group)
        with raises(RuntimeError, "timed out after 0.1 s"):
            dist.barrier(group, async_op=True).get_future().wait()
    dist.barrier()
    with raises(RuntimeError, "rank 0: a member aborted the group"):
        dist.all_reduce(torch.ones(1), group=group)


def test_a_child_leaves_the_group_alone(rank, size):
    """DataLoader forks its workers."""
    loader = torch.utils.data.DataLoader(range(4), batch_size=4, num_workers=1)
    (batch,) = loader
    dist.all_reduce(batch)
    assert batch.tolist() == [each * size for each in range(4)]


def test_a_killed_rank_raises_on_the_others(rank, size):
    victim = size - 1
    pending, later, training = (dist.new_group() for _ in range(3))
    pair = dist.new_group([0, victim])
    parallel = DistributedDataParallel(network(), process_group=training)
    loss = loss_of(parallel, batches(size)[rank])
    if rank == victim:
        store().wait([f"waiting for the victim {each}" for each in range(victim)])
        os.kill(os.getpid(), signal.SIGKILL)

    work = dist.all_reduce(data(rank, LARGE), group=pending, async_op=True)
    future = work.get_future()
    receive = dist.irecv(torch.ones(1), victim)
    store().set(f"waiting for the victim {rank}", "yes")
    for call in (
        future.wait,
        work.wait,
        receive.wait,
        loss.backward,
        lambda: dist.barrier(later),
        lambda: dist.send(torch.ones(LARGE), victim),
    ):
        with raises(RuntimeError, GONE):
            call()
    assert not work.is_success()
    if rank == 0:
        with raises(RuntimeError, GONE):
            dist.recv(torch.ones(1), group=pair)
