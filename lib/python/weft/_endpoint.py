# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Endpoints: peers, messages, one-sided access and counters."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from . import _direct
from ._buffers import Buffer, view
from ._errors import check, error, text
from ._events import Event, event_of
from ._group import Group
from ._native import ffi, lib
from ._queue import Op, Queue
from ._request import Request, succeeded, wait_or_cancel
from ._rma import AtomicOp, RangeList, Region, access, access_list, old_value

T = TypeVar("T")

ANY_PEER: int = lib.WEFT_ANY_PEER
# As ignore, this makes a receive match any tag.
ALL_BITS = 2**64 - 1

_BUFFERED = lib.WEFT_BUFFERED
_DELIVERY = lib.WEFT_DELIVERY
_send = lib.pyweft_send
_recv = lib.pyweft_recv
_new_tuple = tuple.__new__


class Message(NamedTuple):
    """Who sent a message, its tag, and its length in bytes."""

    peer: int
    tag: int
    size: int


def _received(op: Op) -> Message:
    done = op.done
    if status := done.status:
        sizes = f"{done.msg_len} bytes from peer {done.peer}, room for {done.len}"
        raise error(status, sizes if status == -errno.EMSGSIZE else "")
    return _new_tuple(Message, (done.peer, done.tag, done.len))


def _string(words: str) -> Any:
    if "\0" in words:
        raise ValueError(f"{words!r} has a null character")
    return ffi.new("char[]", os.fsencode(words))


def _milliseconds(seconds: float) -> int:
    """As an int of C's, and not 0, which would stand for the default."""
    return int(min(max(seconds * 1000, 1), 2**31 - 1))


def _counters(read: Callable[..., int]) -> dict[str, int]:
    value = ffi.new("uint64_t *")
    found: dict[str, int] = {}
    while name := lib.weft_counter_name(len(found)):
        check(read(name, value))
        found[text(name)] = value[0]
    return found


def counters() -> dict[str, int]:
    """The whole node's counters, by name."""
    return _counters(partial(lib.weft_counter, ffi.NULL))


class Endpoint:
    """An address, a receive context and a completion queue, for any thread.

    A call that blocks has a twin whose name starts with "i", and which returns
    a Request.
    """

    def __init__(
        self,
        *,
        any_user: bool = False,
        busy_poll: bool = False,
        spin_us: int = 0,
        unexpected_max: int = 0,
    ) -> None:
        flags = lib.WEFT_THREAD_SAFE
        flags |= lib.WEFT_ANY_USER if any_user else 0
        flags |= lib.WEFT_BUSY_POLL if busy_poll else 0
        attr = {"flags": flags, "spin_us": spin_us, "unexpected_max": unexpected_max}
        ep = ffi.new("struct weft_ep **")
        check(lib.weft_open(ep, ffi.new("struct weft_attr *", attr)))
        self._queue = Queue(ep[0])
        self.address = bytes(ffi.buffer(lib.weft_address(ep[0])))

    def close(self) -> None:
        """Cancel what is pending. weft then touches no buffer or region."""
        self._queue.close()

    def __enter__(self) -> Endpoint:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def counters(self) -> dict[str, int]:
        """This endpoint's counters, by name."""
        return _counters(partial(self._queue.use, lib.weft_counter))

    def add_peer(self, address: bytes) -> int:
        """Return the number that stands for another endpoint's address."""
        if len(address) != len(self.address):
            raise ValueError(f"an address has {len(self.address)} bytes")
        addr = ffi.from_buffer("struct weft_addr *", address)
        peer = ffi.new("weft_peer_t *")
        check(self._queue.use(lib.weft_peer_add, addr, peer))
        return int(peer[0])

    def remove_peer(self, peer: int) -> None:
        """Disconnect from a peer, and free its number."""
        check(lib.pyweft_remove_peer(self._queue.raw, peer))

    def peer_address(self, peer: int) -> bytes:
        addr = ffi.new("struct weft_addr *")
        check(self._queue.use(lib.weft_peer_address, peer, addr))
        return bytes(ffi.buffer(addr))

    def is_local(self, peer: int) -> bool:
        return bool(check(self._queue.use(lib.weft_peer_is_local, peer)))

    def listen(self, name: str) -> None:
        """Let this user's processes, on any node, find the endpoint by a name."""
        status = self._queue.use(lib.weft_listen, _string(name))
        if status:
            raise error(status, f"listening as {name!r}")

    def unlisten(self) -> None:
        check(self._queue.use(lib.weft_unlisten))

    def resolve(
        self,
        host: str | None,
        name: str,
        *,
        wait: bool = False,
        timeout: float | None = 30,
        owner: int | None = None,
    ) -> int:
        """Become the peer of a service on a host, or on this node for None.

        With wait, a name that nobody has yet is tried until the timeout. owner
        is the service's user id, if that is another.
        """
        request = self.iresolve(host, name, wait=wait, timeout=timeout, owner=owner)
        return wait_or_cancel(request, None)

    def iresolve(
        self,
        host: str | None,
        name: str,
        *,
        wait: bool = False,
        timeout: float | None = 30,
        owner: int | None = None,
    ) -> Request[int]:
        def resolved(op: Op) -> int:
            if status := op.done.status:
                raise error(status, f"resolving {name!r} on {host or 'this node'}")
            return int(op.done.peer)

        strings = ffi.NULL if host is None else _string(host), _string(name)
        service = ffi.new("struct weft_service *")
        service.host, service.name = strings
        service.timeout_ms = -1 if timeout is None else _milliseconds(timeout)
        if wait:
            service.flags |= lib.WEFT_SERVICE_WAIT
        if owner is not None:
            service.flags |= lib.WEFT_SERVICE_OWNER
            service.owner = owner
        return Request(self._queue, lib.pyweft_resolve, None, resolved, (service,))

    def watch_peers(self) -> None:
        """From now on, have event() report the peers that come and go."""
        check(self._queue.use(lib.weft_watch_peers, ffi.NULL))

    def event(self, timeout: float | None = None) -> Event:
        """Return the oldest event that no other call has taken."""
        return wait_or_cancel(self.ievent(), timeout)

    def ievent(self) -> Request[Event]:
        return Request(self._queue, lib.pyweft_event, None, event_of, ())

    def send(
        self, peer: int, data: Buffer, tag: int = 0, *, delivery: bool = False
    ) -> None:
        """Return once data may be reused or, with delivery, has been received."""
        queue, flags = self._queue, _DELIVERY if delivery else _BUFFERED
        if _direct.send(queue, succeeded, peer, data, tag, flags) is NotImplemented:
            memory = view(data)
            arguments = peer, memory, len(memory), tag, flags
            queue.call(_send, memory, succeeded, arguments)

    def isend(
        self, peer: int, data: Buffer, tag: int = 0, *, delivery: bool = False
    ) -> Request[None]:
        memory = view(data)
        arguments = peer, memory, len(memory), tag, _DELIVERY if delivery else _BUFFERED
        return Request(self._queue, _send, memory, succeeded, arguments)

    def recv(
        self,
        peer: int,
        out: Buffer,
        tag: int = 0,
        *,
        ignore: int = 0,
        timeout: float | None = None,
    ) -> Message:
        """Receive a message whose tag is this one, but for the bits in ignore."""
        if timeout is not None:
            return wait_or_cancel(self.irecv(peer, out, tag, ignore=ignore), timeout)
        fields = _direct.recv(self._queue, _received, peer, out, tag, ignore)
        if fields is not NotImplemented:
            # Message() would take twice as long.
            return _new_tuple(Message, fields)
        memory = view(out, True)
        arguments = peer, memory, len(memory), tag, ignore
        return self._queue.call(_recv, memory, _received, arguments)

    def irecv(
        self, peer: int, out: Buffer, tag: int = 0, *, ignore: int = 0
    ) -> Request[Message]:
        memory = view(out, True)
        arguments = peer, memory, len(memory), tag, ignore
        return Request(self._queue, _recv, memory, _received, arguments)

    def peek(self, peer: int, tag: int = 0, *, ignore: int = 0) -> Message | None:
        """Describe the message that recv() would take now, if there is one."""
        msg = ffi.new("struct weft_msg *", {"peer": peer, "tag": tag, "ignore": ignore})
        info = ffi.new("struct weft_completion *")
        status = self._queue.use(lib.weft_peek, msg, 0, info, ffi.NULL)
        if status == -errno.ENOMSG:
            return None
        check(status)
        return Message(info.peer, info.tag, info.msg_len)

    def register(
        self,
        buffer: Buffer,
        *,
        get: bool = True,
        put: bool = False,
        atomic: bool = False,
    ) -> Region:
        """Let peers that have the region's key reach a buffer in these ways."""
        rights = get * lib.WEFT_GET | put * lib.WEFT_PUT | atomic * lib.WEFT_ATOMIC
        return Region(self._queue, buffer, rights)

    def _start(self, *arguments: Any) -> Request[Any]:
        return Request(self._queue, *arguments)

    def put(
        self,
        peer: int,
        data: Buffer,
        key: int,
        offset: int = 0,
        *,
        notice: int | None = None,
    ) -> None:
        """Write data to a peer's region. A notice gives the peer an Event."""
        access(self._queue.call, lib.WEFT_PUT, peer, data, key, offset, notice)

    def iput(
        self,
        peer: int,
        data: Buffer,
        key: int,
        offset: int = 0,
        *,
        notice: int | None = None,
    ) -> Request[None]:
        return access(self._start, lib.WEFT_PUT, peer, data, key, offset, notice)

    def get(
        self,
        peer: int,
        out: Buffer,
        key: int,
        offset: int = 0,
        *,
        notice: int | None = None,
    ) -> None:
        """Fill out from a peer's region. A notice gives the peer an Event."""
        access(self._queue.call, lib.WEFT_GET, peer, out, key, offset, notice)

    def iget(
        self,
        peer: int,
        out: Buffer,
        key: int,
        offset: int = 0,
        *,
        notice: int | None = None,
    ) -> Request[None]:
        return access(self._start, lib.WEFT_GET, peer, out, key, offset, notice)

    def put_list(
        self, peer: int, ranges: RangeList, *, notice: int | None = None
    ) -> None:
        """Write all the ranges, as one operation."""
        access_list(self._queue.call, lib.WEFT_PUT, peer, ranges, notice)

    def iput_list(
        self, peer: int, ranges: RangeList, *, notice: int | None = None
    ) -> Request[None]:
        return access_list(self._start, lib.WEFT_PUT, peer, ranges, notice)

    def get_list(
        self, peer: int, ranges: RangeList, *, notice: int | None = None
    ) -> None:
        """Read all the ranges, as one operation."""
        access_list(self._queue.call, lib.WEFT_GET, peer, ranges, notice)

    def iget_list(
        self, peer: int, ranges: RangeList, *, notice: int | None = None
    ) -> Request[None]:
        return access_list(self._start, lib.WEFT_GET, peer, ranges, notice)

    def atomic(
        self,
        peer: int,
        op: AtomicOp,
        key: int,
        offset: int,
        value: int = 0,
        *,
        compare: int = 0,
        size: int = 8,
    ) -> int:
        """Change an unsigned word of 4 or 8 bytes, and return its old value."""
        return self.iatomic(
            peer, op, key, offset, value, compare=compare, size=size
        ).wait()

    def iatomic(
        self,
        peer: int,
        op: AtomicOp,
        key: int,
        offset: int,
        value: int = 0,
        *,
        compare: int = 0,
        size: int = 8,
    ) -> Request[int]:
        rma = ffi.new("struct weft_rma *")
        rma.peer, rma.key, rma.offset = peer, key, offset
        rma.op, rma.size, rma.compare = op, size, compare
        # Adding a negative number subtracts.
        rma.data = value + (1 << 8 * size) if value < 0 else value
        return Request(self._queue, lib.pyweft_atomic, None, old_value, (rma,))

    def join(self, peers: Iterable[int], *, key: int = 0, check: bool = False) -> Group:
        """Form a group. All members list the same endpoints, their own included.

        key tells apart joins of the same members that may overlap. With check,
        members compare their arguments before each collective.
        """
        call: Callable[..., Group] = self._queue.call
        return self._join(call, peers, key, check)

    def ijoin(
        self, peers: Iterable[int], *, key: int = 0, check: bool = False
    ) -> Request[Group]:
        return self._join(self._start, peers, key, check)

    def _join(
        self, how: Callable[..., T], peers: Iterable[int], key: int, checks: bool
    ) -> T:
        numbers = ffi.new("weft_peer_t[]", list(peers))
        members = ffi.new("struct weft_set *", (numbers, len(numbers)))
        flags = lib.WEFT_GROUP_CHECK if checks else 0
        attr = ffi.new("struct weft_group_attr *", {"flags": flags, "key": key})
        group = Group(self._queue)
        arguments = members, attr, group._raw
        return how(lib.pyweft_join, group._raw, group._formed, arguments)
