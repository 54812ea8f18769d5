# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every collective, subgroups, and asynchronous work."""

import functools
import gc
import random
import threading
import weakref

import torch
import torch.distributed as dist
from job import LARGE, LAYOUTS, data, needs_version, same, store, strided, until
from torch.distributed import ReduceOp

INTEGERS = torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64
FLOATS = torch.float16, torch.bfloat16, torch.float32, torch.float64
ARITHMETIC = {
    ReduceOp.SUM: torch.add,
    ReduceOp.PRODUCT: torch.mul,
    ReduceOp.MIN: torch.minimum,
    ReduceOp.MAX: torch.maximum,
}
BITWISE = {
    ReduceOp.BAND: torch.bitwise_and,
    ReduceOp.BOR: torch.bitwise_or,
    ReduceOp.BXOR: torch.bitwise_xor,
}


def total(size, *shape, **how):
    return sum(data(rank, *shape, **how) for rank in range(size))


def test_each_type_and_operation(rank, size):
    for dtype in *INTEGERS, *FLOATS, torch.bool:
        ops = ARITHMETIC if dtype in FLOATS else ARITHMETIC | BITWISE
        everyone = [data(each, 67, dtype=dtype) for each in range(size)]
        for op, combine in ops.items():
            tensor = everyone[rank].clone()
            dist.all_reduce(tensor, op)
            same(tensor, functools.reduce(combine, everyone))


def test_average(rank, size):
    for dtype in *FLOATS, torch.complex64, torch.complex128:
        expected = total(size, size, 5, dtype=dtype)
        mine = data(rank, size, 5, dtype=dtype) * size
        out = torch.empty(5, dtype=dtype)
        dist.reduce_scatter(out, list(mine), ReduceOp.AVG)
        same(out, expected[rank])
        tensor = mine.clone()
        dist.reduce(tensor, size - 1, ReduceOp.AVG)
        same(tensor, expected if rank == size - 1 else mine)
        dist.all_reduce(mine, ReduceOp.AVG)
        same(mine, expected)


def test_shapes_and_strides(rank, size):
    for shape in (), (0,), (3, 0), (3, 5), (LARGE,):
        for layout in LAYOUTS:
            tensor = layout(data(rank, *shape))
            dist.all_reduce(tensor)
            same(tensor, total(size, *shape))
            tensor = layout(data(rank, *shape))
            dist.broadcast(tensor, size - 1)
            same(tensor, data(size - 1, *shape))
            tensor = layout(data(rank, *shape))
            dist.reduce(tensor, 0)
            same(tensor, data(rank, *shape) if rank else total(size, *shape))


def test_ranks_with_different_strides(rank, size):
    tensor = data(rank, 4, 6)
    if rank % 2:
        tensor = tensor.t().contiguous().t()
    dist.all_reduce(tensor)
    same(tensor, total(size, 4, 6))

    matrix = data(rank, 4, 6)
    expected = matrix.clone()
    expected[:, 2] = total(size, 4, 6)[:, 2]
    dist.all_reduce(matrix[:, 2])
    same(matrix, expected)

    lazy = torch.tensor([1 + 2j]).conj()
    dist.group.WORLD.allreduce([lazy]).wait()
    same(lazy.resolve_conj(), torch.tensor([1 - 2j]) * size)


def test_parameters_and_inference_tensors(rank, size):
    parameter = torch.nn.Parameter(strided(data(rank, 5)))
    with torch.inference_mode():
        inferred = strided(data(rank, 5))
    for tensor in parameter, inferred:
        dist.all_reduce(tensor, async_op=True).get_future().wait()
        same(tensor.detach(), total(size, 5))


def check_blocks(rank, size, counts, layout, root):
    """counts[giver][taker] is a block's length. Some operations use one row."""

    def block(giver, taker):
        return data(giver * size + taker, counts[giver][taker])

    def room(lengths):
        return [layout(torch.full((length,), -1.0)) for length in lengths]

    ranks = range(size)
    given = [layout(block(rank, taker)) for taker in ranks]
    taken = [block(giver, rank) for giver in ranks]
    lengths = [len(each) for each in taken]

    outs = room(lengths)
    dist.all_to_all(outs, given)
    same(outs, taken)
    (out,) = room([sum(lengths)])
    dist.all_to_all_single(out, layout(torch.cat(given)), lengths, counts[rank])
    same(out, torch.cat(taken))

    outs = room(lengths) if rank == root else None
    dist.gather(given[root], outs, root)
    same(outs, taken if rank == root else None)
    (out,) = room([lengths[root]])
    dist.scatter(out, given if rank == root else None, root)
    same(out, taken[root])

    outs = room(counts[root])
    dist.all_gather(outs, layout(block(root, rank)))
    same(outs, [block(root, each) for each in ranks])
    (out,) = room([lengths[root]])
    dist.reduce_scatter(out, [layout(block(root, each) + rank) for each in ranks])
    same(out, block(root, rank) * size + sum(ranks))


def test_equal_counts(rank, size):
    for root, count in enumerate((0, 1, 7, LARGE // 4)):
        for layout in LAYOUTS:
            check_blocks(rank, size, [[count] * size] * size, layout, root % size)


def test_unequal_counts(rank, size):
    draw = random.Random(1)
    for trial in range(8):
        choices = 0, 1, 5, 3000, LARGE // 4
        counts = [draw.choices(choices, k=size) for _ in range(size)]
        check_blocks(rank, size, counts, LAYOUTS[trial % 2], trial % size)


def test_a_rank_that_only_takes(rank, size):
    """An empty tensor has a null pointer, which weft must not take for in place."""
    counts = [[0] * size] + [[LARGE // 4] * size] * (size - 1)
    check_blocks(rank, size, counts, torch.clone, 0)


def test_one_tensor_for_all_ranks(rank, size):
    everyone = torch.cat([data(each, 2, 3) for each in range(size)])
    for layout in LAYOUTS:
        out = layout(torch.zeros(2 * size, 3))
        dist.all_gather_into_tensor(out, layout(data(rank, 2, 3)))
        same(out, everyone)
        dist.all_to_all_single(out, layout(everyone + rank))
        same(out, torch.cat([data(rank, 2, 3) + each for each in range(size)]))
        out = layout(torch.zeros(2, 3))
        dist.reduce_scatter_tensor(out, layout(everyone))
        same(out, data(rank, 2, 3) * size)


def test_in_place_as_sharded_training_does(rank, size):
    whole = torch.zeros(size, 9)
    whole[rank] = data(rank, 9)
    dist.all_gather_into_tensor(whole, whole[rank])
    same(whole, torch.stack([data(each, 9) for each in range(size)]))
    dist.reduce_scatter_tensor(whole[rank], whole)
    same(whole[rank], data(rank, 9) * size)


def test_gather_single(rank, size):
    needs_version("2.14")
    out = strided(torch.zeros(size * 3)) if rank == 1 else None
    dist.gather_single(data(rank, 3), out, 1)
    if rank == 1:
        same(out, torch.cat([data(each, 3) for each in range(size)]))


def test_coalesced(rank, size):
    tensors = [data(rank, 3), strided(data(rank, LARGE))]
    outs = [[torch.zeros(3), torch.zeros(LARGE)] for _ in range(size)]
    dist.all_gather_coalesced(outs, tensors)
    same(outs, [[data(each, 3), data(each, LARGE)] for each in range(size)])
    future = dist.all_reduce_coalesced(tensors, async_op=True)
    same(future.wait(), [total(size, 3), total(size, LARGE)])


def test_sparse(rank, size):
    def entries(seed):
        return (data(seed, 6, 2) * (data(seed + 9, 6, 1) > 1) * seed).to_sparse(1)

    tensor = entries(rank)
    dist.all_reduce(tensor)
    same(tensor.to_dense(), sum(entries(each).to_dense() for each in range(size)))


def test_objects(rank, size):
    got = [None] * size
    dist.all_gather_object(got, {"rank": "x" * rank})
    assert got == [{"rank": "x" * each} for each in range(size)]
    got = [rank, "a" * rank]
    dist.broadcast_object_list(got, 1)
    assert got == [1, "a"]
    dist.scatter_object_list(got, [(each,) for each in range(size)], 0)
    assert got[0] == (rank,)


def test_barrier_holds_everyone(rank, size):
    if rank == 0:
        store().wait([f"in barrier {other}" for other in range(1, size)])
        dist.barrier()
        return
    work = dist.barrier(async_op=True)
    assert not work.is_completed()
    store().set(f"in barrier {rank}", "yes")
    assert work.wait() and work.is_completed()


def test_subgroups(rank, size):
    lists = [0, size - 1], list(range(1, size)), [0, size - 1], [1]
    groups = [(dist.new_group(ranks), ranks) for ranks in lists]
    mine = [(group, ranks) for group, ranks in groups if rank in ranks]
    # Members may post to different groups in different orders.
    order = list(enumerate(mine))[:: -1 if rank % 2 else 1]
    tensors = [torch.tensor([rank + 1]) for _ in mine]
    works = [dist.all_reduce(tensors[i], group=g, async_op=True) for i, (g, _) in order]
    for work in works:
        work.wait()
    for tensor, (group, ranks) in zip(tensors, mine, strict=True):
        assert tensor.item() == sum(ranks) + len(ranks)
        assert dist.get_backend(group) == "weft"
        dist.broadcast(tensor.fill_(rank), ranks[-1], group)
        assert tensor.item() == ranks[-1]
        dist.destroy_process_group(group)


def test_destroyed_groups_leave_nothing(rank, size):
    for _ in range(3):
        group = dist.new_group()
        tensor = data(rank, LARGE)
        future = dist.all_reduce(tensor, group=group, async_op=True).get_future()
        thread = group._member.thread
        dist.destroy_process_group(group)
        del group
        gc.collect()
        same(future.wait(), [total(size, LARGE)])
        until(lambda thread=thread: not thread.is_alive())


def test_work_holds_its_tensors_until_the_end(rank, size):
    for use in "wait", "get_future":
        tensor = data(rank, LARGE)
        alive = weakref.ref(tensor)
        work = dist.all_reduce(tensor, async_op=True)
        del tensor
        getattr(work, use)()
        until(work.is_completed)
        same(work.result(), [total(size, LARGE)])
        del work
        until(lambda alive=alive: alive() is None)


def test_a_barrier_ends_dropped_work(rank, size):
    outs = [torch.zeros(3) for _ in range(size)]
    dist.all_gather(outs, data(rank, 3), async_op=True)
    dist.barrier()
    same(outs, [data(each, 3) for each in range(size)])


def test_futures_complete_with_no_call(rank, size):
    counts = [LARGE, 1, 5000] * 3
    called = []
    done = threading.Event()
    for count in counts:
        future = dist.all_reduce(strided(data(rank, count)), async_op=True).get_future()
        future.then(lambda ended: called.append(ended.value()[0].clone()))
    future.then(lambda _: done.set())
    until(done.is_set)
    until(lambda: len(called) == len(counts))
    same(sorted(called, key=len), [total(size, count) for count in sorted(counts)])


def test_a_callback_may_wait_for_a_collective(rank, size):
    def again(future):
        work = dist.all_reduce(future.value()[0], async_op=True)
        return work.get_future().wait()[0]

    future = dist.all_reduce(data(rank, LARGE), async_op=True).get_future()
    same(future.then(again).wait(), total(size, LARGE) * size)


def test_threads_with_a_group_each(rank, size):
    def sums(group, results):
        for count in 1, LARGE, 100:
            results.append(data(rank, count))
            dist.all_reduce(results[-1], group=group)

    jobs = [(dist.new_group(), []) for _ in range(3)]
    threads = [threading.Thread(target=sums, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread, (_, results) in zip(threads, jobs, strict=True):
        thread.join()
        same(results, [total(size, count) for count in (1, LARGE, 100)])
