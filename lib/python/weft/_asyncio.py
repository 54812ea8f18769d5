# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Has an event loop poll an endpoint while it awaits any of its requests."""

from __future__ import annotations

import asyncio
import errno

from ._errors import Error, check
from ._native import lib
from ._queue import Op, Queue


class Watcher:
    def __init__(self, queue: Queue, loop: asyncio.AbstractEventLoop) -> None:
        self._queue = queue
        self._loop = loop
        self._futures: set[asyncio.Future[None]] = set()
        self._fd = check(lib.pyweft_watch(queue.raw))
        loop.add_reader(self._fd, self._poll)
        self._again = loop.call_soon(self._poll)
        queue.watchers[loop] = self

    def add(self, future: asyncio.Future[None]) -> None:
        self._futures.add(future)

    def remove(self, future: asyncio.Future[None]) -> None:
        self._futures.remove(future)
        if not self._futures:
            del self._queue.watchers[self._loop]
            self._again.cancel()
            self._loop.remove_reader(self._fd)
            lib.pyweft_unwatch(self._queue.raw, self._fd)

    def _poll(self) -> None:
        self._again.cancel()
        status = lib.pyweft_arm(self._queue.raw)
        if status == -errno.EAGAIN:
            self._again = self._loop.call_soon(self._poll)
            status = 0
        try:
            self._queue.settle(status)
        except Error as failure:
            for future in self._futures:
                if not future.done():
                    future.set_exception(failure)


async def until_ended(queue: Queue, op: Op) -> None:
    loop = asyncio.get_running_loop()
    future: asyncio.Future[None] = loop.create_future()

    def resolve() -> None:
        if not future.done():
            future.set_result(None)

    def on_end() -> None:
        if future.done() or loop.is_closed():
            return
        # The thread-safe way costs a system call or three.
        if asyncio._get_running_loop() is loop:
            resolve()
        else:
            loop.call_soon_threadsafe(resolve)

    watcher = queue.watchers.get(loop) or Watcher(queue, loop)
    watcher.add(future)
    try:
        queue.add_callback(op, on_end)
        await future
    finally:
        watcher.remove(future)
