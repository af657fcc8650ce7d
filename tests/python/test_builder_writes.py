"""The builders see every write that their code may make, and assume none that it may skip."""

import numpy as np
import pytest

from clkeep._builders.written import Use, uses_of
from clkeep.array import Array, to_device, zeros
from clkeep.elementwise import ElementwiseKernel
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernel


def having(quality: str, code: str, preamble: str = "", options: str = "") -> str:
    uses: dict[str, Use] = uses_of("ab", [code], [], preamble, options)
    return "".join(name for name, use in uses.items() if getattr(use, quality))


@pytest.mark.parametrize(
    ("code", "preamble", "options", "written"),
    [
        ("a[i] = b[i] == b[a[i]] && b[i] >= 1", "", "", "a"),
        ("a[b[i]].x <<= s.b", "", "", "a"),
        ("(a[i])++; --b[i]", "", "", "ab"),
        ("atomic_inc(&a[i]); vstore2(v, i, b)", "", "", "ab"),
        ("a[i].items[1] = 0", "", "", "a"),
        ("f(a[i].items, b[i].count)", "struct s { int items[2], count; };", "", "a"),
        ("++" + " " * 100 + "a[i]; c &&& b[i]", "", "", "ab"),
        ("a[i] /* \n */ \\\n = 1", "", "", "a"),
        ("a[']'] = 1; a__base[0]; b__base[0] = 1", "", "", "ab"),
        ("SET(a[i]);", "#define SET(x) \\\n x = 0", "", "ab"),
        ("SET(a[i]);", "", "-D SET(x)=x=0", "ab"),
        ("a[i] IS 1", "", "-D IS==", "ab"),
        ("a[i] NOTHING = 1", "#define NOTHING", "", "ab"),
        ("a[i] FIRST = 1", "#define FIRST .x", "", "ab"),
        ("b[i] = 1", "#define b a", "", "ab"),
        ("P[i] = 1", "#ifdef Q\n#define P a\n#else\n#define P c\n#endif", "", "ab"),
        ("a[i]\n#if 1\n= 1\n#endif", "", "", "ab"),
        ("f(a[i])", '#include "mine.h"', "", "ab"),
        ("f(a[i])", "", "-include mine.h", "ab"),
        ("f(a[i])", "", "-cl-std=CLC++", "ab"),
        ("_Generic(0, int: a[i], default: 0) = 1", "", "", "ab"),
        ("a[i] = (T) b[i] * TWO", "#define T float", "-D TWO=(ONE+1.f) -DONE -I /include", "a"),
        ("a[i] = f(b[i])", "#define SET(x) x = 0\nint f(int b) { SET(b); return b; }", "", "a"),
        ("#pragma unroll\na[i] = b[i]", "#include <pyopencl-complex.h>", "", "a"),
    ],
)
def test_what_may_be_written(code, preamble, options, written):
    assert having("may_write", code, preamble, options) == written


@pytest.mark.parametrize(
    ("operation", "keywords"),
    [
        ("X(i) = 3", {"preamble": "#define X(k) x[k]"}),
        ("OUT = 3", {"preamble": "#define OUT x[i]"}),
        ("out = 3", {"preamble": "#define out inner[i]\n#define inner x"}),
        ("OUT = 3", {"options": ["-DOUT=x[i]"]}),
        ("OUT = 3", {"options": ["-D", "OUT=x[i + 'a' - 'a']"]}),
        ("PICK(x[i], 0) = 3", {"preamble": "#define PICK(a, b) a"}),
        ('(void) "//"; x[i] = 3', {}),
    ],
)
def test_a_hidden_write_is_copied_back(queue, operation, keywords):
    x = zeros(queue, 4, np.float32)
    ElementwiseKernel(queue.context, "float *x", operation, **keywords)(x[::2])
    assert x.tolist() == [3, 0, 3, 0]


def test_a_macro_from_the_environment_counts(queue, monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-DOUT=x[i]")
    x = zeros(queue, 4, np.float32)
    ElementwiseKernel(queue.context, "float *x", "OUT = 4")(x[::2])
    assert x.tolist() == [4, 0, 4, 0]


def test_a_scan_writes_through_a_macro(queue):
    x, out = to_device(queue, np.int32([1, 2])), zeros(queue, 4, np.int32)
    pieces = "int *x, int *out", "x[i]", "a + b", "0", "O(i) = item"
    GenericScanKernel(queue.context, np.int32, *pieces, preamble="#define O(k) out[k]")(x, out[::2])
    assert out.tolist() == [1, 0, 3, 0]


@pytest.mark.parametrize(
    ("code", "preamble", "overwritten"),
    [
        ("a[i] = TWO * b[i]", "#define TWO 2", "a"),
        ("skip(b[i]); a[i] = b[i]", "#define skip(c) if (c == 0) continue", ""),
        ("leave; a[i] = b[i]", "#define leave continue", ""),
        ("skip(b[i]); a[i] = b[i]", '#include "mine.h"', ""),
        ("a[i] = old + 1", "#define old a[i]", ""),
        ("(i)++; a[i] = 1", "", ""),
    ],
)
def test_what_is_sure_to_be_overwritten(code, preamble, overwritten):
    assert having("overwrites", code, preamble) == overwritten


@pytest.mark.parametrize("around", [["if (i) return", ""], ["i /= 2", ""], ["if (i) {", "}"]])
def test_the_code_around_an_operation_may_skip_it(around):
    assert not uses_of("a", ["a[i] = 1"], around)["a"].at_every_i


@pytest.mark.parametrize("size", [4, 100_000])
def test_a_reduction_writes_to_a_strided_array(queue, size):
    pieces = "0", "a + b", "y[i] = 2 * x[i]", "int *x, int *y"
    double = ReductionKernel(queue.context, np.int32, *pieces)
    x, y = to_device(queue, np.ones(size, np.int32)), zeros(queue, 2 * size, np.int32)
    assert double(x, y[::2]).get() == 2 * size
    assert y.tolist() == [2, 0] * size
    double(x, y[1::2], out=y[1])
    assert y[:4].tolist() == [2, 2 * size, 2, 2]


def test_a_reduction_writes_to_an_unaligned_array(queue):
    room = zeros(queue, 9, np.uint8)
    y = Array(queue, 2, np.int32, data=room.data, offset=1)
    assert (
        ReductionKernel(queue.context, np.int32, "0", "a + b", "y[i] = 7", "int *y")(y).get() == 14
    )
    assert y.tolist() == [7, 7]
