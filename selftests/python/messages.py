# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Messages, the buffers that they take, and their errors."""

import errno
import gc
import mmap
import os
import weakref
from array import array

import weft
from support import LARGE, Case, Pair, pattern


class Tracked(bytearray):
    """A buffer to which there can be weak references."""


class Messages(Pair):
    def test_sizes(self):
        for size in 0, 1, 8192, 8193, 200_000, LARGE + 1:
            with self.subTest(size=size):
                out = bytearray(size + 1)
                receive = self.b.irecv(0, out, 2**64 - 1)
                self.a.send(0, pattern(size), 2**64 - 1)
                self.assertEqual(receive.wait(), weft.Message(0, 2**64 - 1, size))
                self.assertEqual(out, pattern(size) + b"\0")

    def test_matching(self):
        for tag in 0x21, 0x12, 0x13:
            self.a.send(0, bytes([tag]), tag)
        out = bytearray(1)
        self.assertEqual(self.b.recv(0, out, 0x13).tag, 0x13)
        self.assertEqual(self.b.recv(weft.ANY_PEER, out, 0x10, ignore=0xF).tag, 0x12)
        self.assertEqual(self.b.peek(0, 0x21), (0, 0x21, 1))
        self.assertEqual(self.b.recv(0, out, ignore=weft.ALL_BITS), (0, 0x21, 1))
        self.assertIsNone(self.b.peek(0, ignore=weft.ALL_BITS))

    def test_a_flood_keeps_its_order(self):
        def side(sends):
            word = array("I", [0] * 256)
            for count in range(5000):
                if sends:
                    word[0] = count
                    self.a.send(0, word)
                else:
                    self.b.recv(0, word)
                    self.assertEqual(word[0], count)

        self.threads(side, [True, False])

    def test_delivery_waits_for_the_receive(self):
        send = self.a.isend(0, b"x", delivery=True)
        self.assertFalse(send.done())
        self.b.recv(0, bytearray(1))
        send.wait()

    def test_kinds_of_buffer(self):
        whole = bytearray(b"........")
        for out in array("H", [0, 0]), mmap.mmap(-1, 4), memoryview(whole)[2:6]:
            self.a.send(0, memoryview(b"-weft")[1:])
            self.b.recv(0, out)
            self.assertEqual(bytes(out), b"weft")
        self.assertEqual(whole, b"..weft..")

    def test_bad_arguments_leave_no_trace(self):
        out = bytearray(8)
        for receive in self.b.recv, self.b.irecv:
            self.assertRaises(BufferError, receive, 0, b"read-only")
        for call in self.b.recv, self.b.irecv, self.a.send, self.a.isend:
            self.assertRaises(BufferError, call, 0, memoryview(out)[::2])
            self.assertRaises(TypeError, call, 0, "text")
            self.assertRaises(TypeError, call, "peer", out)
            self.assertRaises(OverflowError, call, 2**32, out)
            self.assertRaises(OverflowError, call, 0, out, -1)
            self.assertRaises(OverflowError, call, 0, out, 2**64)
        self.assertRaises(ValueError, self.a.add_peer, b"short")
        with self.fails(errno.EINVAL, "not valid"):
            self.a.add_peer(bytes(64))
        with self.fails(errno.EINVAL):
            self.a.isend(77, out)
        with self.fails(errno.EINVAL):
            self.a.send(77, out)
        out.clear()  # This fails while anything holds the buffer.

    def test_truncation(self):
        self.a.send(0, b"too long")
        with self.fails(errno.EMSGSIZE, "8 bytes from peer 0, room for 3"):
            self.b.recv(0, bytearray(3))

    def test_a_peer_that_closes(self):
        receive = self.b.irecv(0, bytearray(1))
        self.a.close()
        with self.fails(errno.ECONNRESET, "the peer closed, exited or was killed"):
            receive.wait()
        self.assertRaises(ConnectionError, receive.wait)

    def test_peers(self):
        self.assertTrue(self.a.is_local(0))
        self.assertEqual(self.a.peer_address(0), self.b.address)
        receive = self.a.irecv(0, bytearray(1))
        self.a.remove_peer(0)
        with self.fails(errno.ECANCELED):
            receive.wait()

    def test_counters(self):
        self.a.send(0, b"12345")
        self.assertEqual(self.a.counters()["local.bytes_sent"], 5)
        self.assertEqual(self.b.counters()["local.bytes_sent"], 0)
        self.assertEqual(weft.counters().keys(), self.a.counters().keys())


class Lifetimes(Pair):
    def test_a_dropped_send_keeps_its_buffer(self):
        data = Tracked(pattern(LARGE))
        alive = weakref.ref(data)
        self.a.isend(0, data)
        del data
        gc.collect()
        self.assertIsNotNone(alive())
        out = bytearray(LARGE)
        self.b.recv(0, out)
        self.assertEqual(out, pattern(LARGE))
        # Any wait lets go of the buffers of operations that have ended.
        while alive():
            self.b.send(0, b"")
            self.a.recv(0, bytearray())

    def test_dropped_sends_do_not_pile_up(self):
        sent = []
        for _ in range(1000):
            data = Tracked(1)
            sent.append(weakref.ref(data))
            self.a.isend(0, data)
            self.b.recv(0, bytearray(1))
        self.assertLess(sum(alive() is not None for alive in sent), 50)

    def test_a_buffer_keeps_its_size_until_the_end(self):
        out = bytearray(4)
        receive = self.b.irecv(0, out)
        self.assertRaises(BufferError, out.clear)
        self.a.send(0, b"weft")
        receive.wait()
        out.clear()

    def test_closing_ends_everything(self):
        arrived, out = self.b.irecv(0, bytearray(1), 1), bytearray(1)
        pending = self.b.irecv(0, out, 2)
        self.a.send(0, b"x", 1)
        self.b.close()
        out.clear()
        self.assertEqual(arrived.wait().size, 1)
        with self.fails(errno.ECANCELED):
            pending.wait()
        for call, *arguments in (
            (self.b.send, 0, b""),
            (self.b.recv, 0, out),
            (self.b.add_peer, self.a.address),
            (self.b.join, [0]),
            (self.b.event,),
            (self.b.counters,),
        ):
            with self.fails(errno.ESHUTDOWN, "closed"):
                call(*arguments)

    def test_an_endpoint_closes_with_its_last_request(self):
        ep, out = weft.Endpoint(), Tracked(1)
        alive = weakref.ref(out)
        receive = ep.irecv(weft.ANY_PEER, out)
        peer = self.a.add_peer(ep.address)
        ep.irecv(weft.ANY_PEER, out)
        del ep, out
        self.a.send(peer, b"x")
        self.assertEqual(receive.wait().size, 1)
        self.assertIsNotNone(alive())
        del receive
        self.assertIsNone(alive())
        with self.fails(errno.ECONNRESET):
            self.a.recv(peer, bytearray(1))

    def test_a_child_leaves_its_parents_endpoint_alone(self):
        receive = self.b.irecv(0, bytearray(1))
        if not (child := os.fork()):
            status = 1
            try:
                with self.fails(errno.EPERM, "only in the process that opened it"):
                    receive.wait()
                self.b.close()
                status = 0
            finally:
                os._exit(status)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        self.a.send(0, b"x")
        self.assertEqual(receive.wait().size, 1)


class Exit(Case):
    def test_with_operations_pending(self):
        program = """
import threading, weft
ep = weft.Endpoint()
request = ep.irecv(weft.ANY_PEER, bytearray(1 << 20))
request.add_done_callback(lambda _: print("ended"))
def wait():
    try:
        request.wait()
    except weft.Error:
        pass
threading.Thread(target=wait, daemon=True).start()
"""
        process = self.start("-c", program)
        self.assertEqual((process.stdout.read(), process.wait()), ("ended\n", 0))
