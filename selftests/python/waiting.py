# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Waiting: time-outs, threads, signals and asyncio."""

import asyncio
import errno
import os
import random
import signal
import threading
from array import array

import weft
from support import HANG, LARGE, SEED, Pair, pattern


class Requests(Pair):
    def test_a_request_outlives_a_timeout(self):
        receive = self.b.irecv(0, bytearray(1))
        self.assertFalse(receive.done())
        for timeout in -1, 0, 0.001:
            self.assertRaises(TimeoutError, receive.wait, timeout)
        self.a.send(0, b"x")
        self.assertEqual(receive.wait(float("inf")).size, 1)
        self.assertTrue(receive.done())
        self.assertFalse(receive.cancel())

    def test_a_blocking_receive_does_not(self):
        out = bytearray(1)
        self.assertRaises(TimeoutError, self.b.recv, 0, out, timeout=0.001)
        out.clear()
        self.a.send(0, b"x")
        self.assertEqual(self.b.recv(0, bytearray(1), timeout=HANG).size, 1)

    def test_cancel(self):
        for request in self.b.irecv(0, bytearray(1)), self.b.ievent():
            self.assertTrue(request.cancel())
            with self.fails(errno.ECANCELED):
                request.wait()

    def test_callbacks(self):
        seen = []
        first = self.b.irecv(0, bytearray(1))
        first.add_done_callback(lambda _: 1 / 0)
        first.add_done_callback(lambda request: seen.append(request.wait().size))
        self.a.send(0, b"x")
        self.a.send(0, b"")
        with self.assertLogs("weft"):
            self.b.recv(0, bytearray())
        first.add_done_callback(seen.append)
        self.assertEqual(seen, [1, first])


class Threads(Pair):
    def test_many_share_the_endpoints(self):
        def talk(ep, tag):
            sizes = random.Random(SEED + tag)
            for turn in range(60):
                data = pattern(sizes.choice([8, 8, 9000, 300_000]), tag + turn)
                out = bytearray(len(data))
                receive = ep.irecv(0, out, tag)
                ep.send(0, data, tag)
                receive.wait()
                self.assertEqual(out, data)
                out.clear()

        self.threads(talk, [self.a] * 4 + [self.b] * 4, [0, 1, 2, 3] * 2)

    def test_closing_wakes_those_that_wait(self):
        receives = [self.b.irecv(0, bytearray(1)) for _ in range(3)]

        def wait(receive):
            if not receive:
                return self.b.close()
            with self.fails(errno.ECANCELED):
                receive.wait()

        self.threads(wait, [*receives, None])

    def test_closing_amid_calls(self):
        started = threading.Barrier(4)

        def use(closes):
            started.wait()
            if closes:
                return self.a.close()
            with self.fails(errno.ESHUTDOWN):
                while True:
                    self.a.is_local(0)
                    self.a.irecv(0, bytearray(1)).cancel()

        self.threads(use, [False, False, False, True])


class Signals(Pair):
    def interrupt(self, call, *arguments):
        """The thread that sends SIGINT also shows that the call frees the GIL."""
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        with self.assertRaises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            call(*arguments)

    def test_an_interrupted_receive_takes_no_message(self):
        out = bytearray(1)
        self.interrupt(self.b.recv, 0, out)
        self.a.send(0, b"x")
        self.assertEqual(self.b.recv(0, bytearray(1)).size, 1)
        self.assertEqual(out, b"\0")
        out.clear()

    def test_an_interrupted_send_goes_on(self):
        self.interrupt(self.a.send, 0, bytearray(pattern(LARGE)))
        out = bytearray(LARGE)
        self.b.recv(0, out, timeout=HANG)
        self.assertEqual(out, pattern(LARGE))

    def test_other_waits(self):
        self.interrupt(self.b.irecv(0, bytearray(1)).wait)
        self.interrupt(self.b.event)
        self.interrupt(lambda: self.b.resolve(None, "none", wait=True, timeout=None))
        self.interrupt(self.b.join, [0, self.b.add_peer(self.b.address)])

    def test_no_completion_is_lost(self):
        armed = False

        def raise_if_armed(*_):
            nonlocal armed
            if armed:
                armed = False
                raise KeyboardInterrupt

        self.addCleanup(signal.signal, signal.SIGALRM, signal.SIG_IGN)
        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, raise_if_armed)
        signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
        interrupts = 0
        while interrupts < 200:
            outs = [bytearray(1) for _ in range(8)]
            receives = [self.b.irecv(0, out) for out in outs]
            for _ in outs:
                self.a.send(0, b"x")
            try:
                armed = True
                receives[-1].wait()
                armed = False
            except KeyboardInterrupt:
                interrupts += 1
            for receive, out in zip(receives, outs):
                self.assertEqual(receive.wait(HANG).size, 1)
                out.clear()


class Asyncio(Pair):
    def run_loop(self, coroutine):
        return asyncio.run(asyncio.wait_for(coroutine, HANG))

    def test_ping_pong_in_one_loop(self):
        async def side(ep, size):
            out = bytearray(size)
            for turn in range(20):
                data = pattern(size, turn)
                await asyncio.gather(ep.irecv(0, out, size), ep.isend(0, data, size))
                self.assertEqual(out, data)

        async def main():
            eps, sizes = (self.a, self.b), (8, 20_000, LARGE)
            await asyncio.gather(*(side(ep, size) for ep in eps for size in sizes))

        self.run_loop(main())

    def test_a_cancelled_receive_takes_no_message(self):
        async def main():
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(self.b.irecv(0, bytearray(1)), 0.01)
            asyncio.get_running_loop().call_later(0.01, self.a.send, 0, b"x")
            return await self.b.irecv(0, bytearray(1))

        self.assertEqual(self.run_loop(main()).size, 1)

    def test_a_task_cancelled_too_late_loses_no_event(self):
        async def take():
            return await self.b.ievent()

        async def main():
            task = asyncio.create_task(take())
            await asyncio.sleep(0)
            for notice in 1, 2:
                self.a.put(0, b"x", key, notice=notice)
            # This receive hands the first event to the task, which has not run yet.
            self.a.send(0, b"")
            self.b.recv(0, bytearray())
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled(), (await take()).notice, (await take()).notice

        key = self.b.register(bytearray(1), put=True).key
        self.assertEqual(self.run_loop(main()), (True, 1, 2))

    def test_closing_raises_and_leaves_no_descriptor(self):
        async def main():
            asyncio.get_running_loop().call_later(0.01, ep.close)
            with self.fails(errno.ECANCELED):
                await ep.irecv(weft.ANY_PEER, bytearray(1))

        before = os.listdir("/proc/self/fd")
        ep = self.endpoint()
        self.run_loop(main())
        self.assertEqual(os.listdir("/proc/self/fd"), before)

    def test_loops_and_threads_share_an_endpoint(self):
        """Each takes completions and wake-ups that are for the others."""

        async def count_up(tag):
            word = array("I", [0])
            for turn in range(300):
                if tag == 0:
                    self.b.recv(0, word, tag)
                else:
                    await self.b.irecv(0, word, tag)
                self.assertEqual(word[0], turn)
                self.b.send(0, b"", tag)

        def run(ep, tag):
            if ep is self.b:
                return self.run_loop(count_up(tag))
            for turn in range(300):
                ep.send(0, array("I", [turn]), tag)
                ep.recv(0, bytearray(), tag)

        self.threads(run, [self.a] * 3 + [self.b] * 3, [0, 1, 2] * 2)
