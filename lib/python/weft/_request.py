# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""An operation that has been started."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from ._errors import error
from ._queue import Arguments, Op, Post, Queue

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
        arguments: Arguments,
    ) -> None:
        self._queue = queue
        self._result = result
        self._op = queue.start(post, keep, result, arguments)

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
        """Withdraw an unmatched receive, a resolve or a wait for an event.

        Say whether that was done. The request then ends with ECANCELED.
        """
        return self._queue.cancel(self._op)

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
                self._queue.abandon(self._op)
                raise
        return self.wait()


def wait_or_cancel(request: Request[T], timeout: float | None) -> T:
    """Wait, and leave no request behind to take a later message or event."""
    try:
        return request.wait(timeout)
    except TimeoutError:
        if request.cancel():
            raise
    except BaseException:
        request._queue.abandon(request._op)
        raise
    return request.wait()
