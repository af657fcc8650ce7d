"""The methods of `Kernel` that generated host code, such as loopy's, calls.

Each setter takes one flat tuple that holds an argument's index and description, then the next's.
"""

import struct
from typing import Any

from clkeep._native import Kernel

#: The `struct` format characters that `Kernel._set_arg_buf_pack_multi` packs.
BUF_PACK_TYPECHARS = list("cbBhHiIlLfd")


def _set_arg_multi(kernel: Kernel, entries: tuple[Any, ...]) -> None:
    for index, value in zip(entries[::2], entries[1::2], strict=True):
        kernel.set_arg(index, value)


def _set_arg_buf_pack_multi(kernel: Kernel, entries: tuple[Any, ...]) -> None:
    for index, code, value in zip(entries[::3], entries[1::3], entries[2::3], strict=True):
        kernel.set_arg(index, struct.pack(code, value))


for _name, _method in {
    "_set_arg_multi": _set_arg_multi,
    "_set_arg_buf_multi": _set_arg_multi,
    "_set_arg_buf_pack_multi": _set_arg_buf_pack_multi,
}.items():
    setattr(Kernel, _name, _method)
