# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What the cases share. Every rank runs each, with its rank and the job's size."""

import contextlib
import time

import torch
import torch.distributed as dist

# Past an eager message, and past one segment between nodes.
LARGE = 300_007
HANG_S = 120


class Skip(Exception):  # noqa: N818
    pass


def needs_version(version):
    if torch.__version__ < version:
        raise Skip(f"it needs PyTorch {version}")


def data(seed, *shape, dtype=torch.float32):
    """Small whole numbers, whose sums every type holds exactly."""
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(0, 4, shape, generator=generator).to(dtype)


def strided(tensor):
    """The same values, with a gap after each."""
    wide = torch.full((*tensor.shape, 2), -7).to(tensor.dtype)
    return wide[..., 0].copy_(tensor)


LAYOUTS = torch.clone, strided


def same(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0, check_stride=False)


@contextlib.contextmanager
def raises(kind, text):
    try:
        yield
    except kind as failure:
        assert text in str(failure), f"no {text!r} in: {failure}"
    else:
        raise AssertionError(f"no {kind.__name__} with {text!r}")


def until(condition):
    deadline = time.monotonic() + HANG_S
    while not condition():
        assert time.monotonic() < deadline, "hung"
        time.sleep(0.005)


def store():
    """For ranks to tell each other things with no call to weft."""
    return dist.distributed_c10d._get_default_store()
