"""What the kernel builders share: argument lists, source assembly, compiling and launching.

Generated code keeps its own names behind the prefix `clk_`, and puts each piece of user code in a
function that takes the user's arguments, by way of these macros (lists end in a comma):

- `CLK_KERNEL_PARAMS`: a kernel's parameters, with each array as a base and an offset
- `CLK_UNPACK`: statements that join those into pointers
- `CLK_PARAMS` and `CLK_ARGS`: the parameters and arguments of a helper function
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

import clkeep as cl
from clkeep._builders.written import names_overwritten, names_written
from clkeep._native import _fits_pointer, _Memory, array_discard, refuse_pyopencls
from clkeep._opencl.dtypes import dtype_to_ctype
from clkeep._opencl.program import includes_files
from clkeep.array import Array
from clkeep.characterize import has_double_support
from clkeep.tools._arguments import (
    Argument,
    ArgumentList,
    DtypedArgument,
    ScalarArg,
    VectorArg,
    get_arg_list_scalar_arg_dtypes,
    get_arg_offset_adjuster_code,
    parse_arg_list,
    strip_comments,
)
from clkeep.tools._memoize import cache_of
from clkeep.tools._structs import nested_dtypes, struct_synonyms
from clkeep.typing import Allocator, WaitList

Options: TypeAlias = str | Sequence[str] | None

#: The largest work-group that generated kernels use.
GROUP_SIZE = 256
#: How many programs a context keeps for builders that generate the same source again.
CACHED_PROGRAMS = 128

# For generated code, since a preamble may make `min` and `max` macros that take only floats.
_BOUNDS = """
static inline long clk_min(long clk_a, long clk_b) { return min(clk_a, clk_b); }
static inline long clk_max(long clk_a, long clk_b) { return max(clk_a, clk_b); }
static inline int clk_min_int(int clk_a, int clk_b) { return min(clk_a, clk_b); }
"""

_MAY_SKIP_INDEX = re.compile(
    r"\b(if|for|while|switch|goto|return|continue|break|sizeof|[A-Z][A-Z0-9_]+)\b"
    r"|[?#&]|\|\||\bi\s*([-+*/%|^]?=[^=]|<<=|>>=|\+\+|--)|(\+\+|--)\s*i\b"
)


def is_cpu(device: cl.Device) -> bool:
    """Tell whether *device* does best with one long sequential loop in each work-item."""
    return bool(device.type & cl.device_type.CPU)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


class Signature:
    """The user's parameters of a generated kernel, the user's *code* that runs at each `i`, and
    any *other_code* of theirs."""

    def __init__(
        self,
        name: str,
        arguments: ArgumentList,
        code: Sequence[str],
        other_code: str,
        options: Options,
    ) -> None:
        if not name.isidentifier():
            raise ValueError(f"{name!r} is not a valid name for a kernel")
        self.name = name
        self.arguments: list[Argument] = [
            VectorArg(arg.dtype, arg.name, True, is_const=arg.is_const)
            if isinstance(arg, VectorArg)
            else arg
            for arg in parse_arg_list(arguments)
        ]
        self.names = [arg.name for arg in self.arguments]
        flags = [options] if isinstance(options, str) else list(options or ())
        # Each option gets a line of its own.
        defines = " ".join(flags).replace(" -", "\n-")
        all_code = strip_comments("\n;".join([*code, other_code, defines]))
        #: The arrays that are not `const`, unless the code plainly only reads them.
        self.written = names_written(
            (arg.name for arg in self.arguments if isinstance(arg, VectorArg) and not arg.is_const),
            all_code,
        )
        #: The arrays that the code reads or writes as `name[i]`.
        self.indexed: set[str] = set()
        #: Those for which it surely does so at every `i`, which must therefore be long enough.
        self.always_indexed: set[str] = set()
        for snippet in map(strip_comments, code):
            names = re.findall(r"(?<![\w.])(\w+)\s*\[\s*i\s*\]", snippet)
            self.indexed.update(names)
            if not _MAY_SKIP_INDEX.search(snippet):
                self.always_indexed.update(names)
        #: Those of them that it assigns to, and never reads.
        self.overwritten = names_overwritten(self.always_indexed, all_code)

    def unless_taken(self, name: str, declaration: str) -> str:
        """Return the *declaration* of a convenience variable, unless an argument has its name."""
        return "" if name in self.names else declaration

    def _kernel_parameter(self, arg: Argument) -> str:
        """Return how a kernel declares *arg*. If it fails, what is `const` stays readable."""
        is_const = isinstance(arg, VectorArg) and arg.name not in self.written
        return "const " * is_const + arg.declarator()

    def build(
        self,
        context: cl.Context,
        kernels: str,
        preamble: str = "",
        options: Options = None,
        dtypes: Iterable[np.dtype[Any]] = (),
        devices: Sequence[cl.Device] | None = None,
    ) -> "Program":
        """Compile *kernels*, which use the macros, the *preamble* and further *dtypes*."""
        used = [*dtypes, *(arg.dtype for arg in self.arguments if isinstance(arg, DtypedArgument))]
        scalars = {dtype.name for dtype in nested_dtypes(used)}
        devices = devices or context.devices
        if scalars & {"float64", "complex128"}:
            for device in devices:
                if not has_double_support(device):
                    raise TypeError(f"{self.name} uses double precision, which {device.name} lacks")

        lines = ["#ifdef cl_khr_fp64", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "#endif"]
        if "float16" in scalars:
            lines += [
                "#ifdef cl_khr_fp16",
                "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
                "#endif",
            ]
        if "complex128" in scalars or "cdouble_" in kernels:
            lines += [
                "#ifndef PYOPENCL_DEFINE_CDOUBLE",
                "#define PYOPENCL_DEFINE_CDOUBLE",
                "#endif",
            ]
        if scalars & {"complex64", "complex128"}:
            lines.append("#include <pyopencl-complex.h>")
        kernel_parameters = "".join(self._kernel_parameter(arg) + ", " for arg in self.arguments)
        lines += [
            f"#define CLK_KERNEL_PARAMS {kernel_parameters}",
            f"#define CLK_UNPACK {get_arg_offset_adjuster_code(self.arguments)}",
            f"#define CLK_PARAMS {''.join(parameter(a) + ', ' for a in self.arguments)}",
            f"#define CLK_ARGS {''.join(name + ', ' for name in self.names)}",
            _BOUNDS,
            preamble,
            struct_synonyms(used, preamble),
            kernels,
        ]
        source = "\n".join(lines)

        # An included file may have changed since the same text was last compiled.
        cache = {} if includes_files(source) else cache_of(context, Program)
        key = source, repr(options), tuple(devices)
        program = cache.pop(key, None)
        if program is None:
            with cl.audit.caching():
                built = cl.Program(context, source).build(options or [], devices=list(devices))
                program = Program(built, get_arg_list_scalar_arg_dtypes(self.arguments))
        cache[key] = program
        for oldest in list(cache)[:-CACHED_PROGRAMS]:
            cache.pop(oldest, None)
        return program


def parameter(arg: Argument) -> str:
    """Return how a helper function declares *arg*: an array is a single pointer."""
    return (VectorArg(arg.dtype, arg.name) if isinstance(arg, VectorArg) else arg).declarator()


class Program:
    """Compiled kernels that each take the user's arguments, then memory, then `long` numbers."""

    def __init__(self, program: cl.Program, user_dtypes: Sequence[np.dtype[Any] | None]) -> None:
        self._user_dtypes = user_dtypes
        self.kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        self._typed: set[str] = set()
        self._group_sizes: dict[tuple[str, cl.Device, int], int] = {}

    def kernel(self, name: str, memory_count: int, number_count: int) -> cl.Kernel:
        """Return a kernel that converts Python numbers to the types of its parameters."""
        kernel = self.kernels[name]
        if name not in self._typed:
            own = [None] * memory_count + [np.dtype(np.int64)] * number_count
            kernel.set_scalar_arg_dtypes([*self._user_dtypes, *own])
            self._typed.add(name)
        return kernel

    def group_size(self, name: str, device: cl.Device, local_bytes: int = 0) -> int:
        """Return a power of two that suits a kernel that needs *local_bytes* for each item."""
        key = name, device, local_bytes
        if key not in self._group_sizes:
            info = cl.kernel_work_group_info.WORK_GROUP_SIZE
            limit = self.kernels[name].get_work_group_info(info, device)
            limit = min(GROUP_SIZE, limit, device.max_work_item_sizes[0])
            if local_bytes:  # Drivers take some local memory for themselves.
                limit = min(limit, device.local_mem_size * 3 // 4 // local_bytes)
            self._group_sizes[key] = 1 << (max(limit, 1).bit_length() - 1)
        return self._group_sizes[key]


def refuse_read_only(value: Any, what: str, advice: str = "") -> None:
    """Raise if *value*, which a kernel is about to write, lives in read-only host memory."""
    memory = value.base_data if isinstance(value, Array) else value
    if isinstance(memory, cl.MemoryObjectHolder) and memory._is_read_only:
        raise ValueError(f"{what} lives in read-only host memory: pass a copy{advice}")


def _dtype_of(value: Any) -> np.dtype[Any] | None:
    """Return the type of a device array, or of a NumPy array that is wrapped as SVM."""
    if isinstance(value, Array):
        return value.dtype
    wrapped = value.mem if isinstance(value, cl.SVM) else None
    return wrapped.dtype if isinstance(wrapped, np.ndarray) else None


def _may_overlap(a: Array, b: Array) -> bool:
    if a.base_data != b.base_data:
        return False
    if not (a.flags.forc and b.flags.forc):
        return True
    return bool(a.offset < b.offset + b.nbytes and b.offset < a.offset + a.nbytes)


def queue_for(name: str, queue: cl.CommandQueue | None, values: Sequence[Any]) -> cl.CommandQueue:
    """Return *queue*, or else that of the first array among *values* that has one."""
    for candidate in (queue, *(value.queue for value in values if isinstance(value, Array))):
        if candidate is not None:
            return candidate
    for value in values:
        refuse_pyopencls(value)
    raise ValueError(f"{name} needs queue=, as none of its arguments has a queue")


class Call:
    """One call of a builder: checked arguments, and launches that each follow the one before.

    A kernel sees each array as flat memory. One that is not contiguous or not aligned, or is paired
    with the first array element by element but has another memory order, is replaced by a copy,
    which `finish` writes back unless the parameter is const or the call is *read_only*.
    """

    def __init__(
        self,
        signature: Signature,
        values: Sequence[Any],
        queue: cl.CommandQueue | None,
        wait_for: WaitList,
        allocator: Allocator | None = None,
        read_only: bool = False,
    ) -> None:
        self.signature = signature
        self._check_arguments(values)
        self._arrays = [
            (arg, value)
            for arg, value in zip(signature.arguments, values, strict=True)
            if isinstance(arg, VectorArg) and isinstance(value, Array)
        ]
        self.first = self._arrays[0][1] if self._arrays else None
        self.queue = queue_for(signature.name, queue, values)
        if allocator is None and self.first is not None:
            allocator = self.first.allocator
        self.allocator = allocator
        self._wait_for = list(wait_for or ())
        self._last: cl.Event | None = None
        self._write_back: list[tuple[Array, Array]] = []

        self._overwritten: list[Array] = []

        self._copies = copies = self._flatten(read_only)
        self._values: list[Any] = []
        for arg, value in zip(signature.arguments, values, strict=True):
            if arg.name in signature.written:
                refuse_read_only(value, arg.name, ", or declare it const")
            if not isinstance(arg, VectorArg):
                self._values.append(value)
            elif isinstance(value, Array):
                flat = copies.get(arg.name, value)
                self._values += [flat.base_data, flat.offset]
            else:
                self._values += [value, 0]

    def _check_arguments(self, values: Sequence[Any]) -> None:
        name, arguments = self.signature.name, self.signature.arguments
        if len(values) != len(arguments):
            raise TypeError(
                f"{name} takes {len(arguments)} arguments ({', '.join(self.signature.names)}), "
                f"but got {len(values)}"
            )
        for arg, value in zip(arguments, values, strict=True):
            if isinstance(arg, ScalarArg) and isinstance(value, Array):
                problem = "a value, but got a device array"
            elif not isinstance(arg, VectorArg):
                continue
            elif isinstance(value, Array | cl.MemoryObjectHolder | cl.SVMPointer):
                dtype = _dtype_of(value)
                if dtype is None or dtype is arg.dtype or _fits_pointer(dtype, arg.dtype):
                    continue
                problem = (
                    f"an array of {dtype_to_ctype(arg.dtype)}, but got one of {dtype}; "
                    "convert it with astype(), or reinterpret it with view()"
                )
            elif value is None and arg.name not in self.signature.always_indexed:
                continue
            else:
                problem = f"a device array, but got {type(value).__name__}"
            refuse_pyopencls(value)
            raise TypeError(f"argument '{arg.name}' of {name} must be {problem}")

    def _flatten(self, read_only: bool) -> dict[str, Array]:
        """Return a contiguous copy of each array that needs one, by its parameter's name."""
        if self.first is None:
            return {}
        order = "F" if self.first._dense == (False, True) else "C"
        by_id: dict[int, Array] = {}
        by_name: dict[str, Array] = {}
        for arg, array in self._arrays:
            in_c, in_f = (False, False) if array._is_shifted else array._dense
            if in_f if order == "F" else in_c:
                continue
            paired = arg.name in self.signature.indexed and array.shape == self.first.shape
            if (in_c or in_f) and not paired:
                continue
            if id(array) not in by_id:
                if self._wait_for:
                    cl.enqueue_barrier(self.queue, wait_for=self._wait_for)
                by_id[id(array)] = self.empty(array.shape, array.dtype, order)
                by_id[id(array)].setitem(..., array, queue=self.queue)
            by_name[arg.name] = by_id[id(array)]
            if not (read_only or arg.is_const):
                self._refuse_shared_output(arg, array)
                self.write_back(array, by_id[id(array)])
        return by_name

    def write_back(self, array: Array, copy: Array) -> None:
        """Make `finish` assign *copy* to *array*."""
        self._write_back.append((array, copy))

    def _refuse_shared_output(self, arg: VectorArg, array: Array) -> None:
        """Writing a copy back would undo what the kernel wrote through another view."""
        for other_arg, other in self._arrays:
            if other is not array and not other_arg.is_const and _may_overlap(array, other):
                kind = "unaligned" if array._is_shifted else "non-contiguous"
                raise ValueError(
                    f"the {kind} argument '{arg.name}' of {self.signature.name} shares "
                    f"memory with '{other_arg.name}'; declare the one that is only read as const"
                )

    def indices(self, given_range: slice | range | None, given_slice: slice | None) -> range:
        """Return the values of `i`: a range, a slice of the first array, or all of that array."""
        name = self.signature.name
        if given_range is not None:
            if given_slice is not None:
                raise TypeError(f"{name} takes range= or slice=, not both")
            if given_range.stop is None:
                raise ValueError(f"the range given to {name} has no end")
            step = 1 if given_range.step is None else given_range.step
            indices = range(given_range.start or 0, given_range.stop, step)
        elif self.first is None:
            raise ValueError(f"{name} has no array argument to take its size from")
        else:
            indices = range(self.first.size)[given_slice or slice(None)]

        if indices:
            highest = max(indices[0], indices[-1])
            lowest = min(indices[0], indices[-1])
            for arg, array in self._arrays:
                length = array.nbytes // arg.dtype.itemsize
                if arg.name in self.signature.always_indexed and (lowest < 0 or highest >= length):
                    raise ValueError(
                        f"{name} uses {arg.name}[i] for i from {lowest} to {highest}, "
                        f"but '{arg.name}' has {length} elements"
                    )
                if arg.name in self.signature.overwritten and len(indices) == length:
                    self._overwritten.append(self._copies.get(arg.name, array))
        return indices

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike, order: Any = "C") -> Array:
        """Return a new array from the call's allocator."""
        return Array(self.queue, shape, dtype, order=order, allocator=self.allocator)

    def launch(
        self,
        program: Program,
        name: str,
        groups: int,
        group_size: int,
        memory: Sequence[Any],
        numbers: Sequence[int],
        capture_as: Any = None,
    ) -> None:
        """Enqueue a kernel behind all earlier work on its arguments, on whichever queue."""
        kernel = program.kernel(name, len(memory), len(numbers))
        sizes = (groups * group_size,), (group_size,)
        values = (*self._values, *memory, *numbers)
        if capture_as is not None:
            kernel.capture_call(capture_as, self.queue, *sizes, *values, wait_for=self._wait_for)
        while self._overwritten:
            self._forget_failure(self._overwritten.pop())
        self._last = kernel._launch_ordered(self.queue, *sizes, values, self._wait_for)
        self._wait_for = [self._last]

    def _forget_failure(self, array: Array) -> None:
        """Let *array* be mended by this call, unless another argument may read its memory."""
        memory = array.base_data
        if sum(isinstance(value, _Memory) and value == memory for value in self._values) == 1:
            array_discard(array)

    def finish(self) -> cl.Event:
        """Write copies back, and return an event that ends with the call's work."""
        for arg, array in self._arrays:
            if self._last is not None and arg.name in self.signature.written:
                array.add_event(self._last)
        for array, copy in self._write_back:
            array.setitem(..., copy, queue=self.queue)
        if self._write_back:
            return cl.enqueue_marker(self.queue)
        return self._last or cl.enqueue_marker(self.queue, wait_for=self._wait_for)
