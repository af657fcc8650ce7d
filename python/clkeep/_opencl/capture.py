"""Writing one kernel call out as a program that repeats it."""

import base64
import zlib
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from clkeep._native import (
    CommandQueue,
    Kernel,
    LocalMemory,
    MemoryObjectHolder,
    SVMPointer,
    wait_for_events,
)
from clkeep._native.audit import save_file
from clkeep._native.check import allow_unwritten
from clkeep._opencl.constants import program_build_info
from clkeep._opencl.transfer import WaitList, enqueue_copy

_PROGRAM = '''\
"""Repeats one call of the kernel {name}."""

import base64
import zlib

import numpy as np

import clkeep as cl

SOURCE = (
{source}
)


def main():
    context = cl.create_some_context()
    queue = cl.CommandQueue(context)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    kernel = cl.Kernel(cl.Program(context, SOURCE).build({options!r}), {name!r})
{statements}
    arguments = [{arguments}]
    kernel(queue, {sizes[0]}, {sizes[1]}, *arguments, **{launch!r}).wait()
    return queue, arguments


if __name__ == "__main__":
    main()
'''


def _expression(queue: CommandQueue, value: Any) -> str:
    """Return Python source that makes an argument like *value*."""
    if isinstance(value, LocalMemory):
        return f"cl.LocalMemory({value.size})"
    if isinstance(value, MemoryObjectHolder | SVMPointer):
        # An output is captured before the kernel has written it.
        allow_unwritten(value)
        contents = np.empty(value.size, np.uint8)
        enqueue_copy(queue, contents, value)
        text = base64.b64encode(zlib.compress(contents.tobytes())).decode()
        return f"cl.Buffer(context, flags, hostbuf=zlib.decompress(base64.b64decode({text!r})))"
    if value is None or isinstance(value, int):
        return repr(value)
    if isinstance(value, float):
        return f"float('{value}')"
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return f"np.frombuffer({value.tobytes()!r}, {value.dtype.str!r})[0]"
    if isinstance(value, complex) and not isinstance(value, np.generic):
        raise TypeError("to capture a complex argument, pass a numpy.complex64 or complex128")
    return repr(memoryview(value).tobytes())


def capture_kernel_call(
    kernel: Kernel,
    output_file: str | Path | TextIO,
    queue: CommandQueue,
    g_size: tuple[int, ...],
    l_size: tuple[int, ...] | None,
    *args: Any,
    wait_for: WaitList = None,
    g_times_l: bool = False,
    allow_empty_ndrange: bool = False,
    global_offset: tuple[int, ...] | None = None,
) -> None:
    """Write a program with the kernel's source and the present contents of its arguments."""
    source = kernel.program.source
    if not source:
        raise RuntimeError("only a kernel that was built from source can be captured")
    if wait_for := list(wait_for or ()):
        wait_for_events(wait_for)

    def plain(sizes: tuple[int, ...] | None) -> tuple[int, ...] | None:
        return None if sizes is None else tuple(map(int, sizes))

    # An object that is passed twice stays one object.
    distinct = {id(value): value for value in args}
    names = {key: f"arg{position}" for position, key in enumerate(distinct)}
    statements = [f"    {names[key]} = {_expression(queue, v)}" for key, v in distinct.items()]
    text = _PROGRAM.format(
        name=kernel.function_name,
        source="\n".join(f"    {line!r}" for line in source.splitlines(keepends=True)),
        options=kernel.program.get_build_info(queue.device, program_build_info.OPTIONS),
        statements="\n".join(statements),
        arguments=", ".join(names[id(value)] for value in args),
        sizes=(plain(g_size), plain(l_size)),
        launch={
            "g_times_l": g_times_l,
            "allow_empty_ndrange": allow_empty_ndrange,
            "global_offset": plain(global_offset),
        },
    )
    if isinstance(output_file, str | Path):
        save_file(output_file, text.encode())
    else:
        output_file.write(text)


Kernel.capture_call = capture_kernel_call  # type: ignore[method-assign, assignment]
