# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Services by name, and peers that come and go."""

import errno
from array import array

import weft
from support import HANG, LARGE, Case, pattern

REMOTE_CLIENT = """
import array, os, sys, weft
ep = weft.Endpoint()
server = ep.resolve("node0", "two nodes")
data, key = bytearray(1 << 20), array.array("Q", [0])
ep.recv(server, key)
ep.get(server, data, key[0])
ep.send(server, data)
group = ep.join([server, ep.add_peer(ep.address)])
group.allreduce(array.array("d", [2] * 5000))
ep.recv(server, key)
os.kill(os.getpid(), 9)
"""


class Services(Case):
    def setUp(self):
        self.server, self.client = self.endpoint(), self.endpoint()
        self.server.watch_peers()

    def test_a_client_comes_and_goes(self):
        self.server.listen("naïve")
        peer = self.client.resolve(None, "naïve")
        came = self.server.event(HANG)
        self.assertIsInstance(came, weft.PeerCame)
        self.server.send(came.peer, b"hi")
        self.assertEqual(self.client.recv(peer, bytearray(2)).size, 2)
        self.client.close()
        gone = self.server.event(HANG)
        self.assertEqual((gone.peer, gone.reason.errno), (came.peer, errno.ECONNRESET))

    def test_removing_a_peer_drops_its_events(self):
        self.server.listen("brief")
        self.client.send(self.client.resolve(None, "brief"), b"")
        self.server.remove_peer(self.server.recv(weft.ANY_PEER, bytearray()).peer)
        self.assertRaises(TimeoutError, self.server.event, 0)

    def test_waiting_for_a_name(self):
        request = self.client.iresolve("localhost", "late", wait=True, timeout=HANG)
        self.assertFalse(request.done())
        self.server.listen("late")
        self.assertEqual(self.client.peer_address(request.wait()), self.server.address)

    def test_refusals(self):
        self.server.listen("taken")
        with self.fails(errno.EADDRINUSE, "'taken'"):
            self.client.listen("taken")
        self.server.unlisten()
        with self.fails(errno.ESRCH, "'taken' on this node"):
            self.client.resolve(None, "taken")
        with self.fails(errno.EINVAL):
            self.client.listen("x" * 200)
        self.assertRaises(ValueError, self.client.listen, "taken\0not")

    def test_two_nodes(self):
        server = self.server
        server.listen("two nodes")
        self.start("-c", REMOTE_CLIENT, node=1)
        peer = server.event(HANG).peer
        self.assertFalse(server.is_local(peer))
        server.send(peer, array("Q", [server.register(pattern(LARGE)).key]))
        server.recv(peer, out := bytearray(LARGE))
        self.assertEqual(out, pattern(LARGE))
        group = server.join([server.add_peer(server.address), peer])
        group.allreduce(terms := array("d", [1] * 5000))
        self.assertEqual(set(terms), {3})
        server.send(peer, b"")
        self.assertEqual(server.event(HANG).peer, peer)
        self.assertRaises(weft.PeerError, group.barrier)
