# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Turns each of torch.distributed's operations into one of weft's."""

from __future__ import annotations

import functools
import math
import threading
import weakref
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist

from .. import ANY_PEER, Error, ReduceOp, Request
from ._member import BackendError, Member
from ._tensors import (
    Copies,
    Tensor,
    counts,
    joined_source,
    joined_target,
    require_cpu,
    source,
    target,
)
from ._work import AnySourceWork, MessageWork, Work, keeper

F = TypeVar("F", bound=Callable[..., Any])
# One of PyTorch's classes of options; or the bare operation or root, or None.
Options = Any
Tensors = Sequence[Tensor]

_OPS = {
    hash(dist.ReduceOp.SUM): ReduceOp.SUM,
    hash(dist.ReduceOp.AVG): ReduceOp.AVG,
    hash(dist.ReduceOp.PRODUCT): ReduceOp.PROD,
    hash(dist.ReduceOp.MIN): ReduceOp.MIN,
    hash(dist.ReduceOp.MAX): ReduceOp.MAX,
    hash(dist.ReduceOp.BAND): ReduceOp.BAND,
    hash(dist.ReduceOp.BOR): ReduceOp.BOR,
    hash(dist.ReduceOp.BXOR): ReduceOp.BXOR,
}
_BITWISE = ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR


@functools.cache
def _op_for(number: int, dtype: Any) -> ReduceOp:
    op = _OPS.get(number)
    if dtype.is_complex:
        valid = op in (ReduceOp.SUM, ReduceOp.AVG)
    elif dtype.is_floating_point:
        valid = op not in _BITWISE
    else:
        valid = op != ReduceOp.AVG
    if op is None or not valid:
        name = dist.ReduceOp.RedOpType(number).name
        raise ValueError(f"weft cannot reduce {dtype} by {name}")
    return ReduceOp.LOR if dtype is torch.bool and op == ReduceOp.SUM else op


def _op(opts: Options, tensor: Tensor) -> ReduceOp:
    # A ReduceOp's hash is its number, and the quickest way to that.
    number = 0 if opts is None else hash(getattr(opts, "reduceOp", opts))
    return _op_for(number, tensor.dtype)


def _numeric(tensor: Tensor) -> Tensor:
    return tensor.view(torch.uint8) if tensor.dtype is torch.bool else tensor


def _one(tensors: Tensors) -> Tensor:
    """The only entry of a list, which direct callers may leave out."""
    if isinstance(tensors, torch.Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"weft takes one tensor for each rank, not {len(tensors)}")
    return tensors[0]


def _unequal(tensors: Tensors) -> list[int] | None:
    """Counts that all ranks know, or None for weft's faster equal blocks."""
    sizes = counts(tensors)
    return sizes if len(set(sizes)) > 1 else None


def _translated(method: F) -> F:
    """Programs catch a RuntimeError where PyTorch's own back ends fail."""

    @functools.wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return method(*arguments, **named)
        except (Error, TimeoutError) as failure:
            raise BackendError(f"weft: {failure.strerror or failure}") from failure

    return cast(F, call)


class ProcessGroup(dist.ProcessGroup):  # type: ignore[misc]
    """What init_process_group("weft") and new_group() return."""

    @_translated
    def __init__(self, store: Any, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)
        self._rank, self._size = rank, size
        self._name = self._description = ""
        self._member = Member(store, rank, size, timeout)
        self._group = self._member.group
        # PyTorch 1.13 only drops a group that it destroys.
        self._close = weakref.finalize(self, self._member.close)
        self._close.atexit = False

    def shutdown(self) -> None:
        thread = self._close()
        if thread and thread is not threading.current_thread():
            thread.join()

    def abort(self) -> None:
        self._group.abort()

    def set_timeout(self, timeout: timedelta) -> None:
        self._member.timeout = timeout.total_seconds()

    # PyTorch would ask a back end within the group for these.

    def getBackendName(self) -> str:  # noqa: N802
        return "weft"

    def getGroupName(self) -> str:  # noqa: N802
        return self._name

    def setGroupName(self, name: str) -> None:  # noqa: N802
        self._name = name

    def getGroupDesc(self) -> str:  # noqa: N802
        return self._description

    def setGroupDesc(self, description: str) -> None:  # noqa: N802
        self._description = description

    @property
    def _device_types(self) -> list[Any]:
        return [torch.device("cpu")]

    def _get_backend(self, device: Any) -> ProcessGroup:
        return self

    def _work(self, request: Request[None], outputs: Tensors, copies: Copies) -> Work:
        return keeper.hold(Work(self._member, (request,), outputs, copies))

    def _each(
        self,
        start: Callable[..., Request[None]],
        outputs: Tensors,
        arguments: Sequence[Sequence[Any]],
        opts: Options,
    ) -> Work:
        """One work for several collectives of a kind."""
        copies: Copies = []
        requests = [start(*each, opts, copies) for each in arguments]
        return keeper.hold(Work(self._member, requests, outputs, copies))

    def _root(self, opts: Options) -> int:
        root: int = getattr(opts, "rootRank", opts) or 0
        self._member.peer(root)
        return root

    def _per_rank(self, tensors: Tensors, like: Tensor) -> Tensors:
        """A list with a tensor for each rank, perhaps within another list."""
        if len(tensors) == 1 and not isinstance(tensors[0], torch.Tensor):
            tensors = tensors[0]
        if len(tensors) != self._size:
            raise ValueError(
                f"a list has {len(tensors)} tensors for {self._size} ranks"
            )
        if any(tensor.dtype is not like.dtype for tensor in tensors):
            raise ValueError(f"not all tensors have the type {like.dtype}")
        return tensors

    @_translated
    def barrier(self, opts: Options = None) -> Work:
        work = self._work(self._group.ibarrier(), (), [])
        timeout = getattr(opts, "timeout", opts)
        if timeout and timeout > timedelta():
            work.timeout_s = timeout.total_seconds()
        return work

    def monitored_barrier(
        self, timeout: timedelta, wait_all_ranks: bool = False
    ) -> None:
        self.barrier(timeout).wait()

    @_translated
    def broadcast(self, tensors: Tensors, opts: Options = None) -> Work:
        tensor, root = _one(tensors), self._root(opts)
        copies: Copies = []
        data = source(tensor) if root == self._rank else target(tensor, copies)
        return self._work(self._group.ibroadcast(data, root), (tensor,), copies)

    @_translated
    def reduce(self, tensors: Tensors, opts: Options = None) -> Work:
        tensor, root = _one(tensors), self._root(opts)
        op = _op(None if isinstance(opts, int) else opts, tensor)
        copies: Copies = []
        data = (
            target(tensor, copies, read=True) if root == self._rank else source(tensor)
        )
        request = self._group.ireduce(_numeric(data), None, op, root)
        return self._work(request, (tensor,), copies)

    def _start_allreduce(
        self, tensor: Tensor, opts: Options, copies: Copies
    ) -> Request[None]:
        data = _numeric(target(tensor, copies, read=True))
        return self._group.iallreduce(data, None, _op(opts, tensor))

    @_translated
    def allreduce(self, tensors: Tensors, opts: Options = None) -> Work:
        tensor = _one(tensors)
        if tensor.is_sparse:
            return self._allreduce_sparse(tensor, _op(opts, tensor))
        copies: Copies = []
        return self._work(
            self._start_allreduce(tensor, opts, copies), (tensor,), copies
        )

    @_translated
    def allreduce_coalesced(self, tensors: Tensors, opts: Options = None) -> Work:
        return self._each(self._start_allreduce, tensors, list(zip(tensors)), opts)

    def _allreduce_sparse(self, tensor: Tensor, op: ReduceOp) -> Work:
        """Add up all ranks' entries. This blocks, as their numbers must come first."""
        require_cpu(tensor)
        if op != ReduceOp.SUM:
            raise ValueError("weft reduces sparse tensors only by SUM")
        own = tensor.detach().coalesce()
        indices, values = own.indices().t(), own.values()
        entries = indices.new_empty(self._size)
        self.all_gather_single(entries, indices.new_tensor([len(values)])).wait()
        sizes = entries.tolist()
        gathered = []
        for part in indices, values:
            gathered.append(part.new_empty((sum(sizes), *part.shape[1:])))
            self.allgather(gathered[-1].split(sizes), part).wait()
        total = torch.sparse_coo_tensor(gathered[0].t(), gathered[1], own.shape)
        with torch.no_grad():
            tensor.copy_(total.coalesce())
        return keeper.hold(Work(self._member, (), (tensor,), []))

    @_translated
    def gather(self, outputs: Tensors, inputs: Tensors, opts: Options = None) -> Work:
        data, root = source(_one(inputs)), self._root(opts)
        copies: Copies = []
        if root == self._rank:
            outputs = self._per_rank(outputs, data)
            out, sizes = joined_target(outputs, copies), counts(outputs)
        else:
            # Only the root knows whether the counts are equal.
            out, sizes, outputs = None, [data.numel()] * self._size, ()
        return self._work(self._group.igather(data, out, root, sizes), outputs, copies)

    @_translated
    def gather_single(
        self, output: Tensor, tensor: Tensor, opts: Options = None
    ) -> Work:
        root = self._root(opts)
        copies: Copies = []
        out = target(output, copies) if root == self._rank else None
        request = self._group.igather(source(tensor, out), out, root)
        return self._work(request, () if out is None else (output,), copies)

    @_translated
    def scatter(self, outputs: Tensors, inputs: Tensors, opts: Options = None) -> Work:
        output, root = _one(outputs), self._root(opts)
        copies: Copies = []
        out = target(output, copies)
        if root == self._rank:
            inputs = self._per_rank(inputs, out)
            data, sizes = joined_source(inputs), counts(inputs)
        else:
            data, sizes = None, [out.numel()] * self._size
        return self._work(
            self._group.iscatter(data, out, root, sizes), (output,), copies
        )

    def _start_allgather(
        self, outputs: Tensors, tensor: Tensor, opts: Options, copies: Copies
    ) -> Request[None]:
        out = joined_target(self._per_rank(outputs, tensor), copies)
        return self._group.iallgather(source(tensor), out, _unequal(outputs))

    @_translated
    def allgather(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        tensor = _one(inputs)
        outputs = self._per_rank(outputs, tensor)
        return self._each(self._start_allgather, outputs, [(outputs, tensor)], opts)

    @_translated
    def allgather_coalesced(
        self, outputs: Sequence[Tensors], inputs: Tensors, opts: Options = None
    ) -> Work:
        if any(len(each) != len(inputs) for each in outputs):
            raise ValueError(f"each rank's list must have {len(inputs)} tensors")
        everything = [tensor for each in outputs for tensor in each]
        pairs = list(zip(zip(*outputs), inputs))
        return self._each(self._start_allgather, everything, pairs, opts)

    def _start_allgather_single(
        self, output: Tensor, tensor: Tensor, opts: Options, copies: Copies
    ) -> Request[None]:
        if output.dtype is not tensor.dtype:
            raise ValueError(f"not all tensors have the type {tensor.dtype}")
        out = target(output, copies)
        return self._group.iallgather(source(tensor, out), out)

    def all_gather_single(
        self, output: Tensor, tensor: Tensor, opts: Options = None
    ) -> Work:
        return self.all_gather_single_coalesced((output,), (tensor,), opts)

    @_translated
    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        pairs = list(zip(outputs, inputs))
        return self._each(self._start_allgather_single, outputs, pairs, opts)

    def _start_reduce_scatter(
        self,
        output: Tensor,
        tensor: Tensor,
        sizes: list[int] | None,
        opts: Options,
        copies: Copies,
    ) -> Request[None]:
        out = target(output, copies)
        data = _numeric(source(tensor, out))
        return self._group.ireduce_scatter(data, _numeric(out), _op(opts, out), sizes)

    @_translated
    def reduce_scatter(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        output = _one(outputs)
        inputs = self._per_rank(inputs, output)
        arguments = output, joined_source(inputs), _unequal(inputs)
        return self._each(self._start_reduce_scatter, (output,), [arguments], opts)

    def reduce_scatter_single(
        self, output: Tensor, tensor: Tensor, opts: Options = None
    ) -> Work:
        return self.reduce_scatter_single_coalesced((output,), (tensor,), opts)

    @_translated
    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        arguments = [(output, tensor, None) for output, tensor in zip(outputs, inputs)]
        return self._each(self._start_reduce_scatter, outputs, arguments, opts)

    @_translated
    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Options = None) -> Work:
        data = joined_source(self._per_rank(inputs, inputs[0]))
        copies: Copies = []
        out = joined_target(self._per_rank(outputs, data), copies)
        request = self._group.ialltoall(data, out, counts(inputs), counts(outputs))
        return self._work(request, outputs, copies)

    def _split(self, tensor: Tensor, rows: Sequence[int]) -> list[int]:
        """Each rank's elements, given its rows; no rows mean equal shares."""
        if not rows:
            if len(tensor) % self._size:
                raise ValueError(
                    f"{len(tensor)} rows do not divide among {self._size} ranks"
                )
            rows = [len(tensor) // self._size] * self._size
        row = math.prod(tensor.shape[1:])
        return [count * row for count in rows]

    @_translated
    def all_to_all_single(
        self,
        output: Tensor,
        tensor: Tensor,
        output_rows: Sequence[int],
        input_rows: Sequence[int],
        opts: Options = None,
    ) -> Work:
        copies: Copies = []
        out = target(output, copies)
        # Another rank may have unequal shares even if this one has not.
        sizes = self._split(tensor, input_rows), self._split(output, output_rows)
        request = self._group.ialltoall(source(tensor, out), out, *sizes)
        return self._work(request, (output,), copies)

    @_translated
    def send(self, tensors: Tensors, rank: int, tag: int) -> Work:
        member, tensor = self._member, _one(tensors)
        peer = member.peer(rank)
        request = member.endpoint.isend(peer, source(tensor), member.tag(rank, tag))
        return MessageWork(member, (request,), (tensor,), [])

    def _receive(
        self, kind: type[MessageWork], tensor: Tensor, peer: int, tag: int
    ) -> Work:
        copies: Copies = []
        # A shorter message leaves the rest as it was.
        out = target(tensor, copies, read=True)
        tag = self._member.tag(self._rank, tag)
        request = self._member.endpoint.irecv(peer, out, tag)
        work = kind(self._member, (request,), (tensor,), copies)
        work.tag = tag
        return work

    @_translated
    def recv(self, tensors: Tensors, rank: int, tag: int) -> Work:
        return self._receive(MessageWork, _one(tensors), self._member.peer(rank), tag)

    @_translated
    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self._receive(AnySourceWork, _one(tensors), ANY_PEER, tag)

    # The names in older versions of PyTorch, and in its C++.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
    recvAnysource = recv_anysource  # noqa: N815
