# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The manual's KV cache, with its server on node0."""

import signal
import sys
import zlib

from support import Case

FOLDER = "Documentation/examples/kv_cache"
sys.path.append(FOLDER)
import client  # noqa: E402

# It is killed while it holds all the slots, having written to none.
DYING_CLIENT = f"""
import os, sys
sys.path.append("{FOLDER}")
import client, weft
cache = client.Cache(weft.Endpoint(), "node0", client.SERVICE)
print(len(cache.ask(client.RESERVE, client.block_hashes(sys.argv[1].encode()))[1]))
sys.stdin.readline()
os.kill(os.getpid(), 9)
"""


def prompt(letters):
    """One block for each letter."""
    return "".join(letter * client.BLOCK_TOKENS for letter in letters)


class KvCache(Case):
    def serve(self):
        server = self.start(f"{FOLDER}/server.py", "--blocks", 6)
        self.expect(server, "serving 6 blocks")
        return server

    def expect(self, process, words):
        self.assertIn(words, process.stdout.readline())

    def prefill(self, process, letters, found, stored, first=None):
        print(prompt(letters), file=process.stdin, flush=True)
        blocks = map(client.attend, client.block_hashes(prompt(letters).encode()))
        if first:
            self.expect(process, first)
        self.assertEqual(
            process.stdout.readline(),
            f"{len(letters)} blocks: {found} found, {stored} stored,"
            f" checksum {zlib.crc32(b''.join(blocks)):08x}\n",
        )

    def test_through_a_death_and_a_restart(self):
        far = self.start(f"{FOLDER}/client.py", "node0", node=1)
        server = self.serve()
        self.expect(server, "came")
        self.prefill(far, "abcd", found=0, stored=4)
        self.prefill(far, "abxyz", found=2, stored=3)
        # That evicted the end of the first prompt, and not its start.
        self.prefill(far, "abc", found=3, stored=0)

        dying = self.start("-c", DYING_CLIENT, prompt("uvwxyz"), node=1)
        self.expect(dying, "6")
        self.expect(server, "came")
        self.prefill(far, "uv", found=0, stored=0)
        dying.stdin.close()
        self.expect(server, "went: the peer closed, exited or was killed")
        self.prefill(far, "uvwxyz", found=0, stored=6)

        near = self.start(f"{FOLDER}/client.py")
        self.prefill(near, "uvwxyz!", found=6, stored=1)
        near.stdin.close()
        self.assertEqual(near.wait(), 0)

        server.kill()
        server.wait()
        server = self.serve()
        self.prefill(far, "uvw", found=0, stored=3, first="lost the server")
        self.prefill(far, "uvw", found=3, stored=0)

        server.send_signal(signal.SIGINT)
        self.assertEqual(server.wait(), 0)

    def test_a_bad_request_ends_only_its_client(self):
        server, ep = self.serve(), self.endpoint()
        peer = ep.resolve(None, client.SERVICE)
        ep.send(peer, bytes(8 * client.BLOCKS_MAX + 1))
        self.expect(server, "came")
        self.expect(server, "broke the protocol: the message is longer")
        self.assertRaises(ConnectionError, ep.recv, peer, bytearray(8))
        self.prefill(self.start(f"{FOLDER}/client.py"), "ab", found=0, stored=2)
