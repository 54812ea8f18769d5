# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An open endpoint's operations, and the objects that they keep alive."""

from __future__ import annotations

import errno
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from ._errors import check
from ._native import ffi, lib

T = TypeVar("T")
# A struct pyweft_op *. Pointers to the same one are equal, and hash alike.
Op = Any
# A function of native/post.h.
Post = Callable[..., int]
# Its arguments after the first three.
Arguments = tuple[object, ...]
Callback = Callable[[], object]

SLICE_MS = lib.PYWEFT_SLICE_MS
# Posting polls this often, so that requests which nobody waits for do not pile up.
POLL_EVERY = 16
POSTED = lib.PYWEFT_POSTED
REAPED = lib.PYWEFT_REAPED
_OP = ffi.typeof("struct pyweft_op *")
_new = ffi.new


class Queue:
    """The endpoint closes with the last reference to this, or at exit."""

    # native/direct.c uses this, address, pending, finish() and abandon().
    op_at = staticmethod(partial(ffi.cast, _OP))

    def __init__(self, ep: Any) -> None:
        raw = lib.pyweft_queue_create(ep)
        if not raw:
            raise MemoryError
        self.raw = ffi.gc(raw, lib.pyweft_queue_destroy)
        self.address = int(ffi.cast("uintptr_t", raw))
        self._ep = ep
        # Keeps the endpoint open during the calls that do not go through raw.
        self.lock = threading.RLock()
        self.closed = False
        # The Watcher of each event loop in which a request is awaited.
        self.watchers: dict[object, Any] = {}
        # What weft may touch: by operation, and by the key of a region.
        self.pending: dict[Op, object] = {}
        self.regions: dict[int, object] = {}
        self._callbacks: dict[Op, list[Callback]] = {}
        # The finalizer holds the buffers, so that they outlast the endpoint.
        weakref.finalize(
            self, _close, weakref.ref(self), self.raw, (self.pending, self.regions)
        )
        _queues.add(self)

    def use(self, function: Callable[..., int], *arguments: object) -> int:
        """Call a function of the library's with the endpoint, if that is open."""
        with self.lock:
            return -errno.ESHUTDOWN if self.closed else function(self._ep, *arguments)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            lib.pyweft_queue_close(self.raw)
            self.regions.clear()
            for op in list(self.pending):
                if op.state == POSTED:
                    op.done.status = -errno.ECANCELED
                    op.state = REAPED
            self.pending.clear()
            callbacks, self._callbacks = self._callbacks, {}
        _run(chain.from_iterable(callbacks.values()))

    def start(
        self, post: Post, keep: object, result: Callable[[Op], T], arguments: Arguments
    ) -> Op:
        """Post an operation, and hold keep until it ends."""
        op = _new(_OP)
        self.pending[op] = keep
        try:
            if not post(self.raw, op, 0, *arguments):
                result(op)
            elif not len(self.pending) % POLL_EVERY:
                self.wait(op, 0)
        except BaseException:
            self.abandon(op)
            raise
        return op

    def call(
        self, post: Post, keep: object, result: Callable[[Op], T], arguments: Arguments
    ) -> T:
        """The same, and wait for its result."""
        op = _new(_OP)
        self.pending[op] = keep
        try:
            if post(self.raw, op, SLICE_MS, *arguments):
                self.finish(op)
            else:
                self.pending.pop(op, None)
        except BaseException:
            self.abandon(op)
            raise
        return result(op)

    def finish(self, op: Op) -> None:
        """Wait on, after a first wait in C that did not see only this one end."""
        self.reap()
        self.wait(op, None)

    def cancel(self, op: Op) -> bool:
        if op.state != POSTED or lib.pyweft_cancel(self.raw, op):
            return False
        return self.wait(op, None)

    def abandon(self, op: Op) -> None:
        """Nobody will see the result, so it should take no message or event."""
        if not self.cancel(op) and op.state != POSTED:
            lib.pyweft_give_back(self.raw, op)
            self.reap()
            self.release(op)

    def wait(self, op: Op, timeout: float | None) -> bool:
        """Return whether the operation has ended in time."""
        deadline = None if timeout is None else time.monotonic() + timeout
        ms = SLICE_MS
        while ms and op.state == POSTED:
            if deadline is not None:
                left = (deadline - time.monotonic()) * 1000
                ms = int(min(SLICE_MS, left + 1)) if left > 0 else 0
            status = lib.pyweft_wait(self.raw, op, ms)
            if not status:
                self.release(op)
                return True
            self.settle(status)
        # Another thread, or one that was interrupted, may have seen it end.
        ended: bool = op.state != POSTED
        if ended and op in self.pending:
            self.reap()
            self.release(op)
        return ended

    def settle(self, status: int) -> None:
        """Deal with what a wait in C has found."""
        if status == -errno.ESHUTDOWN:
            self.close()
        else:
            self.reap()
            check(status)

    def reap(self) -> None:
        """Let go of the buffers of all operations that have ended."""
        callbacks: list[Callback] = []
        # These pointers own nothing. The lock keeps a waiter from freeing one.
        with self.lock:
            while op := lib.pyweft_reap(self.raw):
                callbacks += self._callbacks.pop(op, ())
                self.pending.pop(op, None)
        _run(callbacks)

    def release(self, op: Op) -> None:
        """The same for one that the queue in C no longer lists."""
        with self.lock:
            callbacks = self._callbacks.pop(op, ())
            self.pending.pop(op, None)
        if callbacks:
            _run(callbacks)

    def add_callback(self, op: Op, callback: Callback) -> None:
        with self.lock:
            if op in self.pending:
                self._callbacks.setdefault(op, []).append(callback)
                return
        _run([callback])


def _run(callbacks: Iterable[Callback]) -> None:
    for callback in callbacks:
        try:
            callback()
        except Exception:
            # The thread that happens to be here waits for something else.
            logging.getLogger("weft").exception("a request's callback failed")


def _close(alive: weakref.ref[Queue], raw: Any, buffers: object) -> None:
    if queue := alive():
        queue.close()
    else:
        lib.pyweft_queue_close(raw)


def _after_fork() -> None:
    for queue in _queues:
        queue.lock = threading.RLock()
        lib.pyweft_queue_after_fork(queue.raw)


_queues: weakref.WeakSet[Queue] = weakref.WeakSet()
os.register_at_fork(after_in_child=_after_fork)
