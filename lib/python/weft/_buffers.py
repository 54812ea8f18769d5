# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Where an object's bytes lie, and what its elements are."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from ._native import ffi, lib

# Anything with the buffer protocol, or a CPU tensor. Only from Python 3.12 on
# is there a type for the former.
Buffer = Any
# A char[] of cffi's, which keeps its object alive and from being resized.
View = Any

_BYTES = ffi.typeof("char[]")
_from_buffer = ffi.from_buffer
# The dtypes that have been seen to need no more than the buffer protocol.
_plain_dtypes: set[object] = {None}


def view(buffer: Buffer, writable: bool = False) -> View:
    """The bytes of a contiguous buffer, with no copy."""
    if getattr(buffer, "dtype", None) not in _plain_dtypes:
        if hasattr(buffer, "data_ptr"):
            buffer = _tensor_bytes(buffer)
        elif getattr(buffer.dtype, "hasobject", False):
            raise TypeError("the array holds pointers to Python objects")
        elif getattr(buffer.dtype, "isbuiltin", 0) == 1:
            _plain_dtypes.add(buffer.dtype)
    return _from_buffer(_BYTES, buffer, writable)


def _tensor_bytes(tensor: Any) -> Buffer:
    # Tensor.numpy() has no bfloat16, and forbids resizing the tensor for good.
    if tensor.device.type != "cpu":
        raise ValueError(f"weft takes CPU tensors, and this one is on {tensor.device}")
    if tensor.layout is not sys.modules["torch"].strided:
        raise ValueError("the tensor is not dense: use its to_dense()")
    if not tensor.is_contiguous():
        raise ValueError("the tensor is not contiguous: use its contiguous()")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor is a lazy view: use its clone()")
    size = tensor.numel() * tensor.element_size()
    if size and not tensor.data_ptr():
        raise ValueError("the tensor has no storage")
    memory: Any = (ctypes.c_char * size).from_address(tensor.data_ptr())
    # The alias holds the storage even if the tensor is given another.
    memory.owner = tensor.detach()
    return memory


def item_size(buffer: Buffer) -> int:
    if hasattr(buffer, "data_ptr"):
        return int(buffer.element_size())
    return getattr(buffer, "itemsize", 0) or memoryview(buffer).itemsize


_TYPE_NAMES = {
    "int8": lib.WEFT_INT8,
    "uint8": lib.WEFT_UINT8,
    "int16": lib.WEFT_INT16,
    "uint16": lib.WEFT_UINT16,
    "int32": lib.WEFT_INT32,
    "uint32": lib.WEFT_UINT32,
    "int64": lib.WEFT_INT64,
    "uint64": lib.WEFT_UINT64,
    "float16": lib.WEFT_FP16,
    "bfloat16": lib.WEFT_BF16,
    "float32": lib.WEFT_FP32,
    "float64": lib.WEFT_FP64,
    "complex64": lib.WEFT_COMPLEX_FP32,
    "complex128": lib.WEFT_COMPLEX_FP64,
}
_FORMAT_KINDS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQN", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys(("Zf", "Zd"), "complex"),
}
_NATIVE_ORDER = "@=<" if sys.byteorder == "little" else "@=>!"
_elements: dict[object, tuple[int, int]] = {}


def element(buffer: Buffer) -> tuple[int, int]:
    """The enum weft_type of a buffer's elements, and their size."""
    try:
        return _elements[buffer.dtype]
    except AttributeError:
        items = memoryview(buffer)
        kind = _FORMAT_KINDS.get(items.format.lstrip(_NATIVE_ORDER))
        return _named(f"{kind}{items.itemsize * 8}" if kind else items.format)
    except KeyError:
        found = _named(str(buffer.dtype).removeprefix("torch."))
        return _elements.setdefault(buffer.dtype, found)


def _named(name: str) -> tuple[int, int]:
    if name not in _TYPE_NAMES:
        raise TypeError(f"weft cannot reduce elements of type {name!r}")
    return _TYPE_NAMES[name], lib.weft_type_size(_TYPE_NAMES[name])
