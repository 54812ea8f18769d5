# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Groups, and their collectives."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Optional, TypeVar

from . import _direct
from ._buffers import Buffer, View, element, item_size, view
from ._errors import Error, check, error, text
from ._native import ffi, lib
from ._queue import Op, Queue
from ._request import Request

T = TypeVar("T")
# For each rank, the elements in its block. Blocks lie end to end.
Counts = Optional[Sequence[int]]

NULL = ffi.NULL
_BYTE = lib.WEFT_UINT8
_ALLREDUCE = lib.WEFT_ALLREDUCE
_BARRIER = lib.WEFT_BARRIER
_BROADCAST = lib.WEFT_BROADCAST
_NOTHING = bytearray()
_uniform = lib.pyweft_uniform


class ReduceOp(enum.IntEnum):
    SUM = lib.WEFT_SUM
    PROD = lib.WEFT_PROD
    MIN = lib.WEFT_MIN
    MAX = lib.WEFT_MAX
    BAND = lib.WEFT_BAND
    BOR = lib.WEFT_BOR
    BXOR = lib.WEFT_BXOR
    LAND = lib.WEFT_LAND
    LOR = lib.WEFT_LOR
    LXOR = lib.WEFT_LXOR
    AVG = lib.WEFT_AVG


SUM = ReduceOp.SUM


def _expect(name: str, memory: View, size: int) -> None:
    if len(memory) != size:
        raise ValueError(f"{name} has {len(memory)} bytes, and should have {size}")


def _common_element(data: Buffer, out: Buffer) -> tuple[int, int]:
    found = element(data)
    if element(out) != found:
        raise TypeError("data and out have elements of different types")
    return found


def _end_to_end(lengths: list[int] | None, item: int = 1) -> Any:
    """The struct weft_block for each of these lengths in bytes."""
    if lengths is None:
        return NULL
    counts = [length // item for length in lengths]
    return ffi.new("struct weft_block[]", list(zip(accumulate([0, *counts]), counts)))


class Group:
    """Members that post the same collectives in the same order.

    Each collective blocks, and has a twin whose name starts with "i" and which
    returns a Request. Endpoint.join() makes a group.
    """

    rank: int
    size: int

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._raw = ffi.new("struct weft_group **")
        self._address = int(ffi.cast("uintptr_t", self._raw))
        self._call: Callable[..., None] = queue.call

    def _start(self, *arguments: Any) -> Request[None]:
        return Request(self._queue, *arguments)

    def _info(self) -> Any:
        info = ffi.new("struct weft_group_info *")
        with self._queue.lock:
            if self._raw[0] and not self._queue.closed:
                lib.weft_group_query(self._raw[0], info)
        return info

    def _failure(self, status: int) -> Exception:
        if status == lib.PYWEFT_OVERLAP:
            return ValueError("data and out overlap")
        return error(status, text(self._info().reason))

    def _ended(self, op: Op) -> None:
        if status := op.done.status:
            raise self._failure(status)

    def _formed(self, op: Op) -> Group:
        if status := op.done.status:
            failure = self._failure(status)
            self.leave()
            raise failure
        if not hasattr(self, "rank"):
            info = self._info()
            self.rank, self.size = info.rank, info.size
        return self

    def leave(self) -> None:
        """Leave the group, once its collectives have ended."""
        with self._queue.lock:
            check(lib.pyweft_leave(self._queue.raw, self._raw))

    def abort(self) -> None:
        """Fail the group on all members: its collectives end with ECONNABORTED."""
        with self._queue.lock:
            if self._raw[0] and not self._queue.closed:
                check(lib.weft_group_abort(self._raw[0]))

    def __enter__(self) -> Group:
        return self

    def __exit__(self, kind: object, *rest: object) -> None:
        try:
            self.leave()
        except Error:
            # An interrupted collective is still pending: let its cause be seen.
            if kind is None:
                raise

    def split(self, colour: int, order: int = 0) -> Group:
        """Form a group of those with the same colour, ranked by order."""
        return self.isplit(colour, order).wait()

    def isplit(self, colour: int, order: int = 0) -> Request[Group]:
        part = Group(self._queue)
        arguments = self._raw, colour, order, part._raw
        return Request(
            self._queue, lib.pyweft_split, part._raw, part._formed, arguments
        )

    def _post(
        self,
        how: Callable[..., T],
        kind: int,
        source: View,
        target: View,
        count: int,
        *,
        root: int = 0,
        of: int = _BYTE,
        op: int = 0,
        source_blocks: object = NULL,
        target_blocks: object = NULL,
    ) -> T:
        read = source, 0 if source is NULL else len(source), source_blocks
        written = target, 0 if target is NULL else len(target), target_blocks
        arguments = (self._raw, kind, of, op, root, count, *read, *written)
        return how(lib.pyweft_collective, arguments, self._ended, arguments)

    def _lengths(self, counts: Sequence[int], buffer: Buffer) -> list[int]:
        """The bytes in each rank's block."""
        if len(counts) != self.size or min(counts) < 0:
            raise ValueError(f"counts must be {self.size} numbers, none negative")
        item = item_size(buffer)
        return [int(count) * item for count in counts]

    def _blocks(
        self, name: str, whole: View, part: View, counts: Counts, buffer: Buffer
    ) -> list[int] | None:
        """Check a buffer of all ranks' blocks, and this rank's, which is buffer."""
        if counts is None:
            lengths, total = None, len(part) * self.size
        else:
            lengths = self._lengths(counts, buffer)
            total = sum(lengths)
            _expect("this rank's block", part, lengths[self.rank])
        if whole is not NULL:
            _expect(name, whole, total)
        return lengths

    def _at_root(self, root: int, name: str, buffer: Buffer, writable: bool) -> View:
        if root != self.rank:
            return NULL
        if buffer is None:
            raise ValueError(f"the root must give {name}")
        return view(buffer, writable)

    def _done_directly(
        self, kind: int, of: int, op: int, root: int, data: Buffer, out: Buffer
    ) -> bool:
        """Do a blocking collective without cffi, if its arguments allow that."""
        result = _direct.collective(
            self._queue, self._ended, self._address, kind, of, op, root, data, out
        )
        return result is not NotImplemented

    def _broadcast(self, how: Callable[..., T], data: Buffer, root: int) -> T:
        memory = view(data, root != self.rank)
        return self._post(how, _BROADCAST, NULL, memory, len(memory), root=root)

    def _reduce(
        self,
        how: Callable[..., T],
        kind: int,
        data: Buffer,
        out: Buffer,
        op: int,
        root: int,
    ) -> T:
        """In an allreduce, each member is the root."""
        found = element(data)
        if root != self.rank:
            source, target = view(data), NULL
        elif out is None:
            source = target = view(data, True)
        else:
            source, target = view(data), view(out, True)
            if element(out) != found or len(target) != len(source):
                _common_element(data, out)
                _expect("out", target, len(source))
        arguments = self._raw, kind, found[0], op, root, source, target, len(source)
        return how(_uniform, arguments, self._ended, arguments)

    def _gather(
        self,
        how: Callable[..., T],
        data: Buffer,
        out: Buffer,
        root: int | None,
        counts: Counts,
    ) -> T:
        kind = lib.WEFT_ALLGATHER if root is None else lib.WEFT_GATHER
        source = view(data)
        target = self._at_root(self.rank if root is None else root, "out", out, True)
        lengths, count = self._blocks("out", target, source, counts, data), len(source)
        if target is not NULL:
            start = sum(lengths[: self.rank]) if lengths else count * self.rank
            if source == target + start:
                source = NULL
        blocks = _end_to_end(lengths)
        return self._post(
            how, kind, source, target, count, root=root or 0, target_blocks=blocks
        )

    def _scatter(
        self,
        how: Callable[..., T],
        data: Buffer,
        out: Buffer,
        root: int,
        counts: Counts,
    ) -> T:
        source, target = self._at_root(root, "data", data, False), view(out, True)
        blocks = _end_to_end(self._blocks("data", source, target, counts, out))
        kind = lib.WEFT_SCATTER
        return self._post(
            how, kind, source, target, len(target), root=root, source_blocks=blocks
        )

    def _reduce_scatter(
        self, how: Callable[..., T], data: Buffer, out: Buffer, op: int, counts: Counts
    ) -> T:
        of, item = _common_element(data, out)
        source, target = view(data), view(out, True)
        blocks = _end_to_end(self._blocks("data", source, target, counts, out), item)
        kind, count = lib.WEFT_REDUCE_SCATTER, len(target) // item
        return self._post(
            how, kind, source, target, count, of=of, op=op, source_blocks=blocks
        )

    def _alltoall(
        self,
        how: Callable[..., T],
        data: Buffer,
        out: Buffer,
        counts: Counts,
        out_counts: Counts,
    ) -> T:
        source, target = view(data), view(out, True)
        sent = received = None
        if counts is not None and out_counts is not None:
            sent, received = self._lengths(counts, data), self._lengths(out_counts, out)
            _expect("data", source, sum(sent))
            _expect("out", target, sum(received))
        elif counts is not None or out_counts is not None:
            raise ValueError("give both counts and out_counts, or neither")
        elif len(source) % (self.size * item_size(data)):
            raise ValueError(f"data does not divide into {self.size} equal blocks")
        else:
            _expect("out", target, len(source))
        return self._post(
            how,
            lib.WEFT_ALLTOALL,
            source,
            target,
            len(source) // self.size,
            source_blocks=_end_to_end(sent),
            target_blocks=_end_to_end(received),
        )

    def barrier(self) -> None:
        """Return once all members have called this."""
        self._done_directly(_BARRIER, _BYTE, 0, 0, _NOTHING, None)

    def ibarrier(self) -> Request[None]:
        return self._post(self._start, _BARRIER, NULL, NULL, 0)

    def broadcast(self, data: Buffer, root: int = 0) -> None:
        """Copy the root's data into the others'."""
        if not self._done_directly(_BROADCAST, _BYTE, 0, root, data, None):
            self._broadcast(self._call, data, root)

    def ibroadcast(self, data: Buffer, root: int = 0) -> Request[None]:
        return self._broadcast(self._start, data, root)

    def reduce(
        self, data: Buffer, out: Buffer = None, op: ReduceOp = SUM, root: int = 0
    ) -> None:
        """Combine all members' data into the root's out, or else its data."""
        self._reduce(self._call, lib.WEFT_REDUCE, data, out, op, root)

    def ireduce(
        self, data: Buffer, out: Buffer = None, op: ReduceOp = SUM, root: int = 0
    ) -> Request[None]:
        return self._reduce(self._start, lib.WEFT_REDUCE, data, out, op, root)

    def allreduce(self, data: Buffer, out: Buffer = None, op: ReduceOp = SUM) -> None:
        """Combine all members' data into each one's out, or else its data."""
        if not self._done_directly(_ALLREDUCE, element(data)[0], op, 0, data, out):
            self._reduce(self._call, _ALLREDUCE, data, out, op, self.rank)

    def iallreduce(
        self, data: Buffer, out: Buffer = None, op: ReduceOp = SUM
    ) -> Request[None]:
        return self._reduce(self._start, _ALLREDUCE, data, out, op, self.rank)

    def gather(
        self, data: Buffer, out: Buffer = None, root: int = 0, counts: Counts = None
    ) -> None:
        """Put each member's data in its block of the root's out."""
        self._gather(self._call, data, out, root, counts)

    def igather(
        self, data: Buffer, out: Buffer = None, root: int = 0, counts: Counts = None
    ) -> Request[None]:
        return self._gather(self._start, data, out, root, counts)

    def allgather(self, data: Buffer, out: Buffer, counts: Counts = None) -> None:
        """Put each member's data in its block of every member's out."""
        self._gather(self._call, data, out, None, counts)

    def iallgather(
        self, data: Buffer, out: Buffer, counts: Counts = None
    ) -> Request[None]:
        return self._gather(self._start, data, out, None, counts)

    def scatter(
        self, data: Buffer, out: Buffer, root: int = 0, counts: Counts = None
    ) -> None:
        """Put each member's block of the root's data in that member's out."""
        self._scatter(self._call, data, out, root, counts)

    def iscatter(
        self, data: Buffer, out: Buffer, root: int = 0, counts: Counts = None
    ) -> Request[None]:
        return self._scatter(self._start, data, out, root, counts)

    def reduce_scatter(
        self, data: Buffer, out: Buffer, op: ReduceOp = SUM, counts: Counts = None
    ) -> None:
        """Combine all members' data, and put each one's block in its out."""
        self._reduce_scatter(self._call, data, out, op, counts)

    def ireduce_scatter(
        self, data: Buffer, out: Buffer, op: ReduceOp = SUM, counts: Counts = None
    ) -> Request[None]:
        return self._reduce_scatter(self._start, data, out, op, counts)

    def alltoall(
        self,
        data: Buffer,
        out: Buffer,
        counts: Counts = None,
        out_counts: Counts = None,
    ) -> None:
        """Send each member its block of data, and receive its block of out."""
        self._alltoall(self._call, data, out, counts, out_counts)

    def ialltoall(
        self,
        data: Buffer,
        out: Buffer,
        counts: Counts = None,
        out_counts: Counts = None,
    ) -> Request[None]:
        return self._alltoall(self._start, data, out, counts, out_counts)
