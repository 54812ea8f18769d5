# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An operation that has been started."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from ._errors import error
from ._native import lib
from ._queue import Op, Post, Queue

T = TypeVar("T")


def succeeded(op: Op) -> None:
    """The result of an operation that has only a status."""
    if status := op.done.status:
        raise error(status)


class Request(Generic[T]):
    """Wait for it, await it, or drop it: the operation goes on regardless."""

    __slots__ = ("__weakref__", "_op", "_queue", "_result")

    def __init__(
        self,
        queue: Queue,
        post: Post,
        keep: object,
        result: Callable[[Op], T],
        *args: object,
    ) -> None:
        self._queue = queue
        self._result = result
        self._op = queue.start(post, keep, result, *args)

    def done(self) -> bool:
        """Make progress, and say whether the operation has ended."""
        return self._queue.wait(self._op, 0)

    def wait(self, timeout: float | None = None) -> T:
        """Return the operation's result, or raise its error.

        After TimeoutError or KeyboardInterrupt the operation goes on.
        """
        if not self._queue.wait(self._op, timeout):
            raise TimeoutError(f"the operation has not ended in {timeout} s")
        return self._result(self._op)

    def cancel(self) -> bool:
        """Withdraw a receive that has no message yet, and say whether it was one.

        The request then ends with ECANCELED.
        """
        return not lib.pyweft_cancel(self._queue.raw, self._op)

    def add_done_callback(self, callback: Callable[[Request[T]], object]) -> None:
        """Have the thread that sees the operation end call this, with the request."""
        self._queue.add_callback(self._op, lambda: callback(self))

    def __await__(self) -> Generator[Any, None, T]:
        if not self.done():
            # Importing asyncio takes longer than all the rest.
            from ._asyncio import until_ended

            try:
                yield from until_ended(self._queue, self._op).__await__()
            except GeneratorExit:
                raise
            except BaseException:
                self.cancel()
                raise
        return self.wait()


def wait_or_cancel(request: Request[T], timeout: float) -> T:
    """Wait for a receive, and leave none behind to take a later message."""
    try:
        return request.wait(timeout)
    except TimeoutError:
        if request.cancel():
            raise
    except BaseException:
        request.cancel()
        raise
    return request.wait()
