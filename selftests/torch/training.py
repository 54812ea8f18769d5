# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""DistributedDataParallel and its kin, against training in one process."""

import copy

import torch
import torch.distributed as dist
from job import needs_version, store, until
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

ROWS = 4
# A layer then fills the first bucket, which has 1 MiB whatever the cap.
WIDTH = 384
SMALL_BUCKETS = {"bucket_cap_mb": 0.01}


def network():
    torch.manual_seed(0)
    layers = nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH)
    return nn.Sequential(*layers).double()


def batches(size):
    """One for each rank."""
    torch.manual_seed(1)
    return torch.randn(size, ROWS, WIDTH, dtype=torch.float64)


def loss_of(model, batch):
    return (model(batch) - 1).square().mean()


def train(model, batch, steps=4):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of(model, batch)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def check_losses(parallel, alone, rank, everything):
    losses = train(parallel, everything[rank])
    dist.all_reduce(losses, dist.ReduceOp.AVG)
    assert_close(losses, train(alone, everything), rtol=1e-11, atol=0)
    assert losses[-1] < losses[0]


def test_ddp_gives_the_single_process_loss(rank, size):
    for options in {}, SMALL_BUCKETS, {"static_graph": True}:
        model = network()
        # DistributedDataParallel must replace this with rank 0's.
        model[0].bias.data += rank
        parallel = DistributedDataParallel(model, **options)
        check_losses(parallel, network(), rank, batches(size))


def test_ddp_with_buffers_and_unused_parameters(rank, size):
    model = network()
    model.register_buffer("buffer", torch.tensor([rank]))
    model.register_parameter("unused", nn.Parameter(torch.ones(3).double()))
    parallel = DistributedDataParallel(model, find_unused_parameters=True)
    model.buffer += rank
    check_losses(parallel, network(), rank, batches(size))
    assert model.buffer.item() == 0 and model.unused.grad is None


def test_ddp_with_a_hook(rank, size):
    parallel = DistributedDataParallel(network(), **SMALL_BUCKETS)
    parallel.register_comm_hook(None, default_hooks.allreduce_hook)
    check_losses(parallel, network(), rank, batches(size))


def test_ddp_with_sparse_gradients(rank, size):
    torch.manual_seed(0)
    model = nn.Embedding(10, 3, sparse=True).double()
    alone = copy.deepcopy(model)
    check_losses(
        DistributedDataParallel(model), alone, rank, torch.randint(10, (size, 4))
    )


def test_ddp_with_uneven_inputs(rank, size):
    parallel = DistributedDataParallel(network())
    with parallel.join(divide_by_initial_world_size=False):
        train(parallel, batches(1)[0], steps=2 + rank)
    alone = network()
    train(alone, batches(1)[0], steps=1 + size)
    assert_close(parallel.module.state_dict(), alone.state_dict())


def test_ddp_reduces_behind_the_backward_pass(rank, size):
    model, alone = network(), network()
    parallel = DistributedDataParallel(
        model, gradient_as_bucket_view=True, **SMALL_BUCKETS
    )
    everything = batches(size)
    loss_of(alone, everything).backward()
    # The buckets take their final order in the second pass.
    for _ in range(2):
        loss_of(parallel, everything[rank]).backward()
        parallel.zero_grad(set_to_none=False)
    seen = []

    def between_layers(gradient):
        """The last layer's allreduce has started, and the program calls no weft."""
        store().set(f"past the last layer {rank}", "yes")
        until(lambda: model[2].weight.grad.allclose(alone[2].weight.grad))
        seen.append(True)

    def watch(layer, arguments, output):
        output.register_hook(between_layers)

    model[0].register_forward_hook(watch)
    loss = loss_of(parallel, everything[rank])
    # If starting the allreduce blocked, rank 0 would wait for the others.
    if rank:
        store().wait(["past the last layer 0"])
    loss.backward()
    assert seen
    assert_close(model[0].weight.grad, alone[0].weight.grad)


def test_fully_sharded_training(rank, size):
    needs_version("2.6")
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    model = fully_shard(network(), mesh=init_device_mesh("cpu", (size,)))
    alone = network()
    check_losses(model, alone, rank, batches(size))
    assert_close(model[0].weight.full_tensor(), alone[0].weight)
