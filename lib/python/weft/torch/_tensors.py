# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Tensors as weft takes them: on the CPU, and in one piece."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

Tensor = Any
# Pairs of a program's tensor and the temporary that holds its result.
Copies = list[tuple[Tensor, Tensor]]


def require_cpu(tensor: Tensor) -> None:
    if not tensor.is_cpu:
        raise RuntimeError(
            f"the weft back end takes CPU tensors, and this one is on {tensor.device}: "
            'for GPU tensors use the "nccl" back end with weft\'s NCCL plug-in, '
            "as Documentation/gpu.rst describes"
        )


def _is_plain(tensor: Tensor) -> bool:
    require_cpu(tensor)
    if tensor.layout is not torch.strided:
        raise RuntimeError(f"this operation takes no tensor of layout {tensor.layout}")
    return bool(tensor.is_contiguous()) and not (tensor.is_conj() or tensor.is_neg())


def _empty(shape: object, like: Tensor) -> Tensor:
    return torch.empty(shape, dtype=like.dtype, device="cpu")


def _copy_of(tensor: Tensor) -> Tensor:
    return _empty(tensor.shape, tensor).copy_(tensor.detach())


def source(tensor: Tensor, out: Tensor = None) -> Tensor:
    """An input, or a copy of it if it is strided or shares memory with out."""
    if _is_plain(tensor) and (out is None or not _overlap(tensor, out)):
        return tensor
    return _copy_of(tensor)


def _overlap(*pair: Tensor) -> bool:
    start = max(each.data_ptr() for each in pair)
    return all(
        start < each.data_ptr() + each.numel() * each.element_size() for each in pair
    )


def target(tensor: Tensor, copies: Copies, *, read: bool = False) -> Tensor:
    """An output, or a temporary for it; if read, with the same contents."""
    if _is_plain(tensor):
        return tensor
    temporary = _copy_of(tensor) if read else _empty(tensor.shape, tensor)
    copies.append((tensor, temporary))
    return temporary


def joined_target(tensors: Sequence[Tensor], copies: Copies) -> Tensor:
    """One temporary for several outputs, end to end."""
    for tensor in tensors:
        require_cpu(tensor)
    sizes = counts(tensors)
    whole = _empty(sum(sizes), tensors[0])
    copies += (
        (one, part.view(one.shape)) for one, part in zip(tensors, whole.split(sizes))
    )
    return whole


def joined_source(tensors: Sequence[Tensor]) -> Tensor:
    """A copy of several inputs, end to end."""
    parts: Copies = []
    whole = joined_target(tensors, parts)
    for tensor, part in parts:
        part.copy_(tensor.detach())
    return whole


def counts(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def copy_back(copies: Copies) -> None:
    # Only this mode may write both to parameters and to inference tensors.
    with torch.inference_mode():
        for tensor, temporary in copies:
            tensor.copy_(temporary)
