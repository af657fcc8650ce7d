"""IPython magics that build kernels: `%load_ext clkeep.ipython_ext`.

`%%cl_kernel [-o OPTIONS]` builds the cell for the context named `cl_ctx` or `ctx`, and gives each
kernel a variable of its name. `%cl_kernel_from_file -f FILE` does so for a file, and
`%cl_load_edit_kernel -f FILE` puts the file in the next cell.
"""

import shlex
from pathlib import Path
from typing import Any

import clkeep as cl


def _flags(line: str, *allowed: str) -> dict[str, str]:
    """Parse pairs of flag and value. Unlike with argparse, a value may start with a dash."""
    words = shlex.split(line)
    if len(words) % 2 or not set(words[::2]) <= set(allowed):
        raise ValueError(f"expected a value after each of {' and '.join(allowed)}, not {line!r}")
    return dict(zip(words[::2], words[1::2], strict=True))


def _options_and_source(line: str) -> tuple[str, str]:
    flags = _flags(line, "-f", "-o")
    if "-f" not in flags:
        raise ValueError("name the file with -f")
    return flags.get("-o", ""), Path(flags["-f"]).read_text(encoding="utf-8")


def load_ipython_extension(shell: Any) -> None:
    def build(options: str, source: str) -> None:
        contexts = [shell.user_ns.get(name) for name in ("cl_ctx", "ctx")]
        context = next((each for each in contexts if isinstance(each, cl.Context)), None)
        if context is None:
            raise RuntimeError("make a Context named cl_ctx or ctx first")
        kernels = cl.Program(context, source).build(options).all_kernels()
        shell.user_ns.update({kernel.function_name: kernel for kernel in kernels})

    def cl_kernel(line: str, cell: str) -> None:
        """Build the cell's kernels."""
        build(_flags(line, "-o").get("-o", ""), cell)

    def cl_kernel_from_file(line: str) -> None:
        """Build a file's kernels."""
        build(*_options_and_source(line))

    def cl_load_edit_kernel(line: str) -> None:
        """Put a file's kernels in the next cell."""
        options, source = _options_and_source(line)
        flag = f" -o {shlex.quote(options)}" if options else ""
        shell.set_next_input(f"%%cl_kernel{flag}\n{source}")

    shell.register_magic_function(cl_kernel, "cell")
    shell.register_magic_function(cl_kernel_from_file, "line")
    shell.register_magic_function(cl_load_edit_kernel, "line")
