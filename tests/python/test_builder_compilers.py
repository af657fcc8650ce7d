"""Reductions and scans of the kinds that compilers get wrong: see "Mesa" in docs/platforms.md."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clkeep._builders.declarations import Declarations
from clkeep.array import empty, to_device
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernel
from clkeep.tools import get_or_register_dtype, match_dtype_to_c_struct

SIZES = [1, 15, 16, 100, 1793, 20001]
FUNCTIONS = """
summary of(int low, int high, int total) { summary s = {low, high, total}; return s; }
summary join(summary a, summary b)
{
    return of(min(a.low, b.low), max(a.high, b.high), a.total + b.total);
}
"""
NEUTRAL = "of(INT_MAX, INT_MIN, 0)"


@pytest.fixture(params=["cpu", "gpu"], autouse=True)
def shape(request, monkeypatch):
    monkeypatch.setattr(Declarations, "cpu_kernels", request.param == "cpu")


@pytest.fixture
def summary(queue):
    """A struct type, and the preamble that declares it."""
    fields = np.dtype([(name, np.int32) for name in ("low", "high", "total")])
    dtype, declaration = match_dtype_to_c_struct(queue.device, "summary", fields)
    return get_or_register_dtype("summary", dtype), declaration + FUNCTIONS


def numbers(size):
    return np.random.default_rng(size).integers(-1000, 1000, size, np.int32)


def running_summaries(host):
    steps = np.minimum, np.maximum, np.add
    return list(zip(*(step.accumulate(host).tolist() for step in steps), strict=True))


def test_structs_are_reduced(queue, summary):
    dtype, preamble = summary
    reduce = ReductionKernel(
        queue.context,
        dtype,
        NEUTRAL,
        "join(a, b)",
        "of(x[i], x[i], x[i])",
        "const int *x",
        preamble=preamble,
    )
    for host in map(numbers, SIZES):
        assert reduce(to_device(queue, host)).get().item() == running_summaries(host)[-1]


@pytest.mark.parametrize("segment", [None, 777])
def test_structs_are_scanned(queue, summary, segment):
    dtype, preamble = summary
    scan = GenericScanKernel(
        queue.context,
        dtype,
        "const int *x, summary *after, summary *before, summary *last",
        input_expr="of(x[i], x[i], x[i])",
        scan_expr="across_seg_boundary ? b : join(a, b)",
        neutral=NEUTRAL,
        output_statement="after[i] = item; before[i] = prev_item; last[i] = last_item",
        is_segment_start_expr=segment and f"i % {segment} == 0",
        preamble=preamble,
    )
    for host in map(numbers, SIZES):
        after, before, last = outputs = [empty(queue, len(host), dtype) for _ in range(3)]
        scan(to_device(queue, host), *outputs)
        starts = range(segment or len(host), len(host), segment or 1)
        parts = [running_summaries(part) for part in np.split(host, starts)]
        assert after.get().tolist() == [item for part in parts for item in part]
        neutral = (2**31 - 1, -(2**31), 0)
        assert before.get().tolist() == [item for part in parts for item in [neutral, *part[:-1]]]
        assert set(last.get().tolist()) == {parts[-1][-1]}


def test_no_expression_is_evaluated_beyond_the_end(queue):
    arguments = "const long *at, const int *x"
    total = ReductionKernel(queue.context, np.int32, "0", "a + b", "x[at[i]]", arguments)
    scan = GenericScanKernel(
        queue.context, np.int32, f"{arguments}, int *out", "x[at[i]]", "a + b", "0", "out[i] = item"
    )
    for host in map(numbers, SIZES):
        # What follows the positions leads out of any process's memory.
        at = to_device(queue, np.r_[np.arange(len(host)), [2**60] * 32])[: len(host)]
        x, out = to_device(queue, host), empty(queue, len(host), np.int32)
        assert total(at, x).get() == host.sum()
        scan(at, x, out)
        assert_array_equal(out.get(), host.cumsum())
