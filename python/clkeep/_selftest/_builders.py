"""The kernel builders, and the algorithms that are made with them."""

import numpy as np
from numpy.typing import NDArray

from clkeep import cltypes
from clkeep._native.selftest import Trial
from clkeep.algorithm import ListOfListsBuilder, RadixSort, partition
from clkeep.array import to_device, zeros
from clkeep.bitonic_sort import BitonicSort
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import ExclusiveScanKernel, GenericScanKernel
from clkeep.tools import get_or_register_dtype

#: Round the lengths of work-groups and of the scans' tiles.
_LENGTHS = (1, 2, 17, 255, 257, 1792, 1793, 8193, 50_001)

_BOUNDS = """
typedef struct { int low, high, count; } bounds;
bounds make_bounds(int low, int high, int count)
{
    bounds made = {low, high, count};
    return made;
}
"""


def _numbers(length: int, seed: int = 0) -> NDArray[np.int32]:
    return np.random.default_rng([length, seed]).integers(-1000, 1000, length, np.int32)


def check_kernels(trial: Trial) -> None:
    _elementwise(trial)
    _reductions(trial)
    _scans(trial)


def check_algorithms(trial: Trial) -> None:
    _partition(trial)
    _sorts(trial)
    _lists(trial)


def _elementwise(trial: Trial) -> None:
    queue = trial.queue
    kernel = ElementwiseKernel(queue.context, "long *y, int *x, long a", "y[i] = a * x[i] + i")
    for step, layout in (1, "dense"), (-2, "strided"):
        for length in _LENGTHS:
            trial.case(f"ElementwiseKernel of {layout} int32[{length}]")
            x, y = _numbers(abs(step) * length), zeros(queue, length, np.int64)
            kernel(y, to_device(queue, x)[::step], 2**33)
            trial.compare(y.get(), 2**33 * x[::step].astype(np.int64) + np.arange(length))


def _reductions(trial: Trial) -> None:
    queue = trial.queue
    dot = ReductionKernel(queue.context, np.int64, "0", "a + b", "x[i] * y[i]", "int *x, int *y")
    for length in _LENGTHS:
        trial.case(f"ReductionKernel of int32[{length}]")
        x, y = _numbers(length), _numbers(length, 1)
        trial.compare(dot(to_device(queue, x), to_device(queue, y)).get(), x.astype(np.int64) @ y)

    fields = [(name, np.int32) for name in ("low", "high", "count")]
    bounds = ReductionKernel(
        queue.context,
        get_or_register_dtype("bounds", fields),
        "make_bounds(INT_MAX, INT_MIN, 0)",
        "make_bounds(min(a.low, b.low), max(a.high, b.high), a.count + b.count)",
        "make_bounds(x[i], x[i], 1)",
        "int *x",
        preamble=_BOUNDS,
    )
    for length in _LENGTHS:
        trial.case(f"ReductionKernel of int32[{length}] to a struct")
        x = _numbers(length)
        trial.compare(bounds(to_device(queue, x)).get().item(), [x.min(), x.max(), length])


def _scans(trial: Trial) -> None:
    queue = trial.queue
    exclusive = ExclusiveScanKernel(queue.context, np.int32, "a + b", "0")
    for length in _LENGTHS:
        trial.case(f"ExclusiveScanKernel of int32[{length}]")
        x = _numbers(length)
        sums = to_device(queue, x)
        exclusive(sums)
        trial.compare(sums.get(), np.cumsum(x) - x)

    # Composes the maps v -> x * v + i, which do not commute, and starts anew where x is large.
    segmented = GenericScanKernel(
        queue.context,
        cltypes.uint2,
        "const int *x, uint *out",
        input_expr="(uint2) (x[i] | 1, i)",
        scan_expr="across_seg_boundary ? b : (uint2) (a.x * b.x, a.y * b.x + b.y)",
        neutral="(uint2) (1, 0)",
        output_statement="out[i] = item.y",
        is_segment_start_expr="x[i] == 999",
    )
    for length in _LENGTHS:
        trial.case(f"a segmented GenericScanKernel of int32[{length}]")
        x, out = _numbers(length), zeros(queue, length, np.uint32)
        expected, value = [], 0
        for i, factor in enumerate(x.tolist()):
            value = ((0 if factor == 999 else value) * (factor | 1) + i) % 2**32
            expected.append(value)
        segmented(to_device(queue, x), out)
        trial.compare(out.get(), expected)


def _partition(trial: Trial) -> None:
    for length in _LENGTHS:
        trial.case(f"partition of int32[{length}]")
        x = _numbers(length)
        chosen, rest, count, _ = partition(to_device(trial.queue, x), "ary[i] > 300")
        found = int(count.get())
        trial.compare(chosen.get()[:found], x[x > 300])
        trial.compare(rest.get()[: length - found], x[x <= 300])


def _sorts(trial: Trial) -> None:
    queue = trial.queue
    radix = RadixSort(queue.context, "int *x, int *tags", "x[i]", ["tags"], key_dtype=np.int32)
    for length in _LENGTHS:
        trial.case(f"BitonicSort of int32[{length}]")
        x = _numbers(length)
        trial.compare(BitonicSort(queue.context)(to_device(queue, x))[0].get(), np.sort(x))
    for length in _LENGTHS:
        trial.case(f"RadixSort of int32[{length}]")
        x = _numbers(length)
        (tags,), _ = radix(to_device(queue, x), to_device(queue, np.arange(length, dtype=np.int32)))
        trial.compare(tags.get(), np.argsort(x, kind="stable"))


def _lists(trial: Trial) -> None:
    queue = trial.queue
    generate = """
    void generate(LIST_ARG_DECL USER_ARG_DECL index_type i)
    {
        for (int k = 0; k < counts[i]; ++k) APPEND_owners(i);
    }
    """
    builder = ListOfListsBuilder(queue.context, [("owners", np.int32)], generate, "int *counts")
    for length in _LENGTHS:
        trial.case(f"ListOfListsBuilder of {length} lists")
        counts = _numbers(length) % 4
        owners = builder(queue, length, to_device(queue, counts))[0]["owners"]
        assert owners.starts is not None and owners.lists is not None
        trial.compare(owners.starts.get(), [0, *np.cumsum(counts)])
        trial.compare(owners.lists.get(), np.repeat(np.arange(length), counts))
