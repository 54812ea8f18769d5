# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One-sided access: regions, lists of ranges, and what moves them."""

from __future__ import annotations

import enum
import operator
from array import array
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from ._buffers import Buffer, View, element, view
from ._errors import check, error, text
from ._native import ffi, lib
from ._queue import Op, Queue
from ._request import succeeded

T = TypeVar("T")


class AtomicOp(enum.IntEnum):
    FETCH_ADD = lib.WEFT_FETCH_ADD
    SWAP = lib.WEFT_SWAP
    COMPARE_SWAP = lib.WEFT_COMPARE_SWAP
    FETCH_AND = lib.WEFT_FETCH_AND
    FETCH_OR = lib.WEFT_FETCH_OR
    FETCH_XOR = lib.WEFT_FETCH_XOR
    LOAD = lib.WEFT_LOAD


class Region:
    """Memory that peers reach with key, until this or its endpoint is closed."""

    def __init__(self, queue: Queue, buffer: Buffer, rights: int) -> None:
        memory = view(buffer, writable=rights != lib.WEFT_GET)
        key = ffi.new("uint64_t *")
        with queue.lock:
            check(queue.use(lib.weft_register, memory, len(memory), rights, key))
            queue.regions[key[0]] = memory
        self._queue = queue
        self.key: int = key[0]
        self.size = len(memory)

    def close(self) -> None:
        """On return no peer touches the memory."""
        queue = self._queue
        with queue.lock:
            if self.key in queue.regions:
                check(queue.use(lib.weft_deregister, self.key))
                del queue.regions[self.key]

    def __enter__(self) -> Region:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Ranges(NamedTuple):
    """Parts of one buffer, and as many in the peer's region that has this key.

    local and remote are their offsets, and size is their length: one for each,
    or one for all. All count bytes. An array of 64-bit integers is fastest.
    """

    buffer: Buffer
    key: int
    local: Iterable[int]
    remote: Iterable[int]
    size: Iterable[int] | int


def _words(numbers: Any) -> tuple[View, int]:
    """These numbers as a uint64_t[], and how many they are."""
    try:
        if element(numbers)[0] in (lib.WEFT_INT64, lib.WEFT_UINT64):
            memory = view(numbers)
            return memory, len(memory) // 8
    except (TypeError, ValueError, BufferError):
        pass
    words = array("Q", map(operator.index, numbers))
    return view(words), len(words)


def _columns(part: Ranges) -> tuple[View, View, View, int]:
    (local, count), (remote, remotes) = _words(part.local), _words(part.remote)
    size: Any = part.size
    if isinstance(size, Iterable) and getattr(size, "ndim", 1) != 0:
        sizes, lengths = _words(size)
    else:
        sizes, lengths = view(array("Q", [size]) * count), count
    if not count == remotes == lengths:
        raise ValueError(
            f"{count} local offsets, {remotes} remote ones and {lengths} sizes"
        )
    return local, remote, sizes, count


class RangeList:
    """Ranges that one put or get moves. Any endpoint may post it many times."""

    def __init__(self, *parts: Ranges) -> None:
        columns = [_columns(part) for part in parts]
        self._count = sum(count for *_, count in columns)
        if not 1 <= self._count <= lib.WEFT_RANGES_MAX:
            raise ValueError(
                f"a list has 1 to {lib.WEFT_RANGES_MAX} ranges, not {self._count}"
            )
        self._writable = True
        self._buffers = [self._view(part.buffer) for part in parts]
        ranges = ffi.new("struct weft_range[]", self._count)
        first = 0
        for part, memory, (*words, count) in zip(parts, self._buffers, columns):
            good = lib.pyweft_fill_ranges(
                ranges + first, memory, len(memory), part.key, *words, count
            )
            if good < count:
                raise ValueError(
                    f"range {first + good} lies outside its buffer,"
                    f" which has {len(memory)} bytes"
                )
            first += count
        made = ffi.new("struct weft_range_list **")
        if status := lib.weft_range_list_create(made, ranges, self._count):
            raise error(status, text(lib.weft_error_detail()))
        self._raw = ffi.gc(made[0], lib.weft_range_list_free)

    def _view(self, buffer: Buffer) -> View:
        try:
            return view(buffer, writable=True)
        except (ValueError, BufferError):
            self._writable = False
            return view(buffer)

    def __len__(self) -> int:
        return self._count


def _list_moved(op: Op) -> None:
    done = op.done
    if done.status:
        # A list that was refused has no completion, and so no flags.
        named = done.flags and done.data != lib.WEFT_NO_RANGE
        failure = error(done.status, f"range {done.data}" if named else "")
        failure.range = done.data if named else None
        raise failure


def access(
    how: Callable[..., T],
    flags: int,
    peer: int,
    buffer: Buffer,
    key: int,
    offset: int,
    notice: int | None,
) -> T:
    memory = view(buffer, flags == lib.WEFT_GET)
    flags |= 0 if notice is None else lib.WEFT_DATA
    arguments = peer, memory, len(memory), key, offset, notice or 0, flags
    return how(lib.pyweft_access, memory, succeeded, arguments)


def access_list(
    how: Callable[..., T], flags: int, peer: int, ranges: RangeList, notice: int | None
) -> T:
    if flags == lib.WEFT_GET and not ranges._writable:
        raise BufferError("the list has a buffer that is read-only")
    flags |= 0 if notice is None else lib.WEFT_DATA
    arguments = peer, ranges._raw, notice or 0, flags
    return how(lib.pyweft_access_list, ranges, _list_moved, arguments)


def old_value(op: Op) -> int:
    check(op.done.status)
    return int(op.done.data)
