#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Keep KV blocks for the clients on any node, which find this by its name."""

import argparse
import asyncio
import contextlib
import mmap
import sys
from array import array
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import weft
from kv_protocol import ANSWER, BLOCK_BYTES, BLOCKS_MAX, FIND, SERVICE


class Slots:
    """Which block is where. Those used least recently make room."""

    def __init__(self, count: int) -> None:
        self.free = list(range(count))
        self.by_hash: OrderedDict[int, int] = OrderedDict()
        self.readers: Counter[int] = Counter()

    @contextlib.contextmanager
    def find(self, hashes: Sequence[int]) -> Iterator[list[int]]:
        cached = list(takewhile(self.by_hash.__contains__, hashes))
        slots = [self.by_hash[block] for block in cached]
        # A block is useless without those before it, so they must stay longer.
        for block in reversed(cached):
            self.by_hash.move_to_end(block)
        self.readers.update(slots)
        try:
            yield slots
        finally:
            self.readers.subtract(slots)

    @contextlib.contextmanager
    def reserve(self, hashes: Sequence[int]) -> Iterator[list[int]]:
        """The blocks are cached only if the body ends without an exception."""
        self.evict(len(hashes) - len(self.free))
        slots = [self.free.pop() for _ in hashes[: len(self.free)]]
        try:
            yield slots
        except BaseException:
            self.free += slots
            raise
        for block, slot in reversed(list(zip(hashes, slots))):
            if self.by_hash.setdefault(block, slot) != slot:
                self.free.append(slot)

    def evict(self, count: int) -> None:
        idle = (block for block, slot in self.by_hash.items() if not self.readers[slot])
        for block in list(islice(idle, max(count, 0))):
            self.free.append(self.by_hash.pop(block))


class Server:
    def __init__(self, ep: weft.Endpoint, blocks: int) -> None:
        self.ep = ep
        self.slots = Slots(blocks)
        self.region = ep.register(mmap.mmap(-1, blocks * BLOCK_BYTES), put=True)
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.noticed: dict[int, asyncio.Event] = {}

    async def serve(self, client: int) -> None:
        """Answer one client's requests, in order."""
        words = array("Q", [0]) * BLOCKS_MAX
        noticed = self.noticed[client]
        try:
            while True:
                request = await self.ep.irecv(client, words, ignore=weft.ALL_BITS)
                hashes = words[: request.size // words.itemsize]
                hold = self.slots.find if request.tag == FIND else self.slots.reserve
                with hold(hashes) as slots:
                    noticed.clear()
                    answer = array("Q", [self.region.key, *slots])
                    await self.ep.isend(client, answer, ANSWER)
                    if slots:
                        await noticed.wait()
        except weft.PeerError:
            pass  # An event says the same.
        except weft.Error as error:
            print(f"client {client} broke the protocol: {error.strerror}", flush=True)
            self.forget(client)

    def forget(self, client: int) -> None:
        if self.tasks.pop(client, None):
            del self.noticed[client]
            self.ep.remove_peer(client)

    async def run(self) -> None:
        while True:
            event = await self.ep.ievent()
            client = event.peer
            if isinstance(event, weft.PeerCame):
                print(f"client {client} came", flush=True)
                self.noticed[client] = asyncio.Event()
                self.tasks[client] = asyncio.create_task(self.serve(client))
            elif client not in self.tasks:
                continue
            elif isinstance(event, weft.Notice):
                self.noticed[client].set()
            else:
                # Let its last notice take effect, and then free its slots.
                task = self.tasks[client]
                await asyncio.sleep(0)
                task.cancel()
                await asyncio.wait([task])
                self.forget(client)
                print(f"client {client} went: {event.reason.strerror}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default=SERVICE)
    parser.add_argument("--blocks", type=int, default=4096, help="of 32 KiB")
    options = parser.parse_args()
    if options.blocks < 1:
        parser.error("--blocks must be at least 1")

    with weft.Endpoint() as ep:
        server = Server(ep, options.blocks)
        ep.watch_peers()
        ep.listen(options.name)
        print(f"serving {options.blocks} blocks as {options.name}", flush=True)
        asyncio.run(server.run())


if __name__ == "__main__":
    try:
        main()
    except weft.Error as error:
        sys.exit(f"server: {error.strerror}")
    except KeyboardInterrupt:
        pass
