# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Endpoints: peers, messages, one-sided access and counters."""

from __future__ import annotations

import errno
from collections.abc import Iterable
from typing import NamedTuple

from ._buffers import Buffer, view
from ._errors import check, error, text
from ._group import Group
from ._native import ffi, lib
from ._queue import Op, Queue
from ._request import Request, succeeded, wait_or_cancel

ANY_PEER: int = lib.WEFT_ANY_PEER
# As ignore, this makes a receive match any tag.
ALL_BITS = 2**64 - 1

_INJECT_MAX = lib.WEFT_INJECT_MAX
_BUFFERED = lib.WEFT_BUFFERED
_DELIVERY = lib.WEFT_DELIVERY
_try_send = lib.pyweft_try_send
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
    # Message() would take twice as long.
    return _new_tuple(Message, (done.peer, done.tag, done.len))


def _counters(ep: object) -> dict[str, int]:
    value = ffi.new("uint64_t *")
    found: dict[str, int] = {}
    while name := lib.weft_counter_name(len(found)):
        check(lib.weft_counter(ep, name, value))
        found[text(name)] = value[0]
    return found


def counters() -> dict[str, int]:
    """The whole node's counters, by name."""
    return _counters(ffi.NULL)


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
        with self._queue.lock:
            return _counters(self._queue.ep)

    def add_peer(self, address: bytes) -> int:
        """Return the number that stands for another endpoint's address."""
        if len(address) != len(self.address):
            raise ValueError(f"an address has {len(self.address)} bytes")
        addr = ffi.from_buffer("struct weft_addr *", address)
        peer = ffi.new("weft_peer_t *")
        with self._queue.lock:
            check(lib.weft_peer_add(self._queue.ep, addr, peer))
        return int(peer[0])

    def remove_peer(self, peer: int) -> None:
        """Disconnect from a peer, and free its number."""
        with self._queue.lock:
            check(lib.weft_peer_remove(self._queue.ep, peer))

    def is_local(self, peer: int) -> bool:
        with self._queue.lock:
            return bool(lib.weft_peer_is_local(self._queue.ep, peer))

    def send(
        self, peer: int, data: Buffer, tag: int = 0, *, delivery: bool = False
    ) -> None:
        """Return once data may be reused or, with delivery, has been received."""
        memory = view(data)
        size = len(memory)
        queue = self._queue
        if (
            delivery
            or size > _INJECT_MAX
            or _try_send(queue.raw, peer, memory, size, tag)
        ):
            flags = _DELIVERY if delivery else _BUFFERED
            queue.call(_send, memory, succeeded, peer, memory, size, tag, flags)

    def isend(
        self, peer: int, data: Buffer, tag: int = 0, *, delivery: bool = False
    ) -> Request[None]:
        memory = view(data)
        arguments = peer, memory, len(memory), tag, _DELIVERY if delivery else _BUFFERED
        return Request(self._queue, _send, memory, succeeded, *arguments)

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
        memory = view(out, True)
        return self._queue.call(
            _recv, memory, _received, peer, memory, len(memory), tag, ignore
        )

    def irecv(
        self, peer: int, out: Buffer, tag: int = 0, *, ignore: int = 0
    ) -> Request[Message]:
        memory = view(out, True)
        arguments = peer, memory, len(memory), tag, ignore
        return Request(self._queue, _recv, memory, _received, *arguments)

    def peek(self, peer: int, tag: int = 0, *, ignore: int = 0) -> Message | None:
        """Describe the message that recv() would take now, if there is one."""
        msg = ffi.new("struct weft_msg *", {"peer": peer, "tag": tag, "ignore": ignore})
        info = ffi.new("struct weft_completion *")
        with self._queue.lock:
            status = lib.weft_peek(self._queue.ep, msg, 0, info, ffi.NULL)
        if status == -errno.ENOMSG:
            return None
        check(status)
        return Message(info.peer, info.tag, info.msg_len)

    def join(self, peers: Iterable[int], *, key: int = 0, check: bool = False) -> Group:
        """Form a group. All members list the same endpoints, their own included.

        key tells apart joins of the same members that may overlap. With check,
        members compare their arguments before each collective.
        """
        return self.ijoin(peers, key=key, check=check).wait()

    def ijoin(
        self, peers: Iterable[int], *, key: int = 0, check: bool = False
    ) -> Request[Group]:
        numbers = ffi.new("weft_peer_t[]", list(peers))
        members = ffi.new("struct weft_set *", (numbers, len(numbers)))
        flags = lib.WEFT_GROUP_CHECK if check else 0
        attr = ffi.new("struct weft_group_attr *", {"flags": flags, "key": key})
        group = Group(self._queue)
        arguments = members, attr, group._raw
        return Request(
            self._queue, lib.pyweft_join, group._raw, group._formed, *arguments
        )
