# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""PyTorch's tensors as buffers."""

import gc
import importlib.util
import unittest

from support import LARGE, Pair


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Tensors(Pair):
    def setUp(self):
        super().setUp()
        self.torch = importlib.import_module("torch")

    def test_a_receive_fills_the_tensor_itself(self):
        torch = self.torch
        rows = torch.zeros(3, 2, requires_grad=True)
        self.a.send(0, torch.tensor([1.0, 2.0]))
        self.b.recv(0, rows[1])
        self.assertEqual(rows.tolist(), [[0, 0], [1, 2], [0, 0]])
        self.a.send(0, torch.empty(0))
        self.assertEqual(self.b.recv(0, torch.empty(0)).size, 0)

    def test_a_send_keeps_the_storage(self):
        torch = self.torch
        data = torch.arange(8 * LARGE, dtype=torch.int64)
        self.a.isend(0, data)
        # Storage this large is unmapped when it is freed.
        data.set_()
        del data
        gc.collect()
        out = torch.empty(8 * LARGE, dtype=torch.int64)
        self.b.recv(0, out)
        self.assertTrue(out.equal(torch.arange(8 * LARGE)))

    def test_reductions(self):
        torch = self.torch

        def member(ep):
            group = ep.join(ep.add_peer(one.address) for one in (self.a, self.b))
            for kind in torch.bfloat16, torch.float16, torch.int8, torch.complex64:
                data = torch.tensor([group.rank, 3], dtype=kind)
                group.allreduce(data)
                self.assertEqual(data.tolist(), [1, 6])

        self.threads(member, [self.a, self.b])

    def test_refusals(self):
        torch = self.torch
        for words, tensor in (
            ("not contiguous", torch.zeros(2, 2).t()),
            ("not dense", torch.zeros(2, 2).to_sparse()),
            ("lazy view", torch.zeros(2, dtype=torch.complex64).conj()),
            ("on meta", torch.zeros(2, device="meta")),
        ):
            with self.assertRaisesRegex(ValueError, words):
                self.a.send(0, tensor)
