"""A compiler's error shows the user's own line with a caret, and names no temporary file."""

import re
import warnings

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
from clkeep.algorithm import RadixSort, remove_if, unique
from clkeep.elementwise import ElementwiseKernel, ElementwiseTemplate
from clkeep.reduction import ReductionKernel
from clkeep.scan import GenericScanKernel
from clkeep.tools import get_or_register_dtype


def errors_of(build):
    """For each error, its file and line, and its line of source with `^` put in at the caret."""
    with pytest.raises(cl.RuntimeError) as caught:
        build()
    log = str(caught.value)
    assert not re.search(r"tempfile|input\.cl|/proc/|<kernel>", log), log
    found = re.findall(r"^(.+:\d+):\d+: error: .*\n +\d+ \| (.*)\n +\| (\s*)\^$", log, re.MULTILINE)
    return [(place, f"{text[: len(gap)]}^{text[len(gap) :]}") for place, text, gap in found]


def test_a_program_keeps_its_numbers_behind_definitions(ctx):
    program = cl.Program(ctx, "kernel void f(global int *x) {\n\t/* é */ x[0] = unheard_of;\n}")
    assert errors_of(lambda: program.build(["-DLETTER='a'"])) == [
        ("source:2", "\t/* é */ x[0] = ^unheard_of;")
    ]


def test_a_header_on_disk_is_named_and_quoted(ctx, tmp_path):
    header = tmp_path.resolve() / "my headers" / "mine.h"
    header.parent.mkdir()
    header.write_text("\nunheard_of x;\n")
    program = cl.Program(ctx, '#include "mine.h"\nkernel void f() {}')
    assert errors_of(lambda: program.build(["-I", str(header.parent)])) == [
        (f"{header}:2", "^unheard_of x;")
    ]


def test_a_header_that_is_a_program_is_named_and_quoted(ctx):
    program = cl.Program(ctx, '#include "mine.h"\nkernel void f() {}')
    headers = [("mine.h", cl.Program(ctx, "\nunheard_of x;"))]
    assert errors_of(lambda: program.compile(headers=headers)) == [("mine.h:2", "^unheard_of x;")]


def test_a_builder_names_the_piece_and_its_line(ctx):
    pieces = "x[i]", "a + b", "0", "x[i] = 0;\nunheard_of++"
    assert errors_of(lambda: GenericScanKernel(ctx, np.int32, "int *x", *pieces)) == [
        ("output:2", "^unheard_of++")
    ]
    assert errors_of(
        lambda: ReductionKernel(ctx, np.complex64, "{0}", "a", preamble="unheard_of x;")
    ) == [("preamble:1", "^unheard_of x;")]


def test_a_piece_that_ends_too_soon_has_the_caret_at_its_end(queue):
    kernel = ElementwiseKernel(queue.context, "int *x", "x[i] = 1 +", preamble="unheard_of y;")
    assert errors_of(lambda: kernel(cla.empty(queue, 4, np.int32))) == [
        ("preamble:1", "^unheard_of y;"),
        ("operation:1", "x[i] = 1 +^"),
    ]


def test_a_brace_that_is_left_open_gets_the_caret(queue):
    kernel = ElementwiseKernel(queue.context, "int *x", "if (i > 0) {\n    x[i] = 1;")
    errors = errors_of(lambda: kernel(cla.empty(queue, 4, np.int32)))
    assert set(errors) == {("operation:1", "if (i > 0) ^{")}


def test_a_template_counts_lines_within_each_preamble(queue):
    pair = get_or_register_dtype("short_pair", np.dtype([("one", "i2"), ("other", "i2")]))
    template = ElementwiseTemplate("T *x", "x[i] = 1", preamble="\nunheard_of y;")
    kernel = template.build(
        queue.context, [("T", np.int32)], more_preamble="unheard_of z;", declare_types=[pair]
    )
    assert errors_of(lambda: kernel(cla.empty(queue, 4, np.int32))) == [
        ("preamble:2", "^unheard_of y;"),
        ("more_preamble:1", "^unheard_of z;"),
    ]


def test_an_algorithm_shows_its_expression_as_it_was_given(queue):
    x = cla.empty(queue, 4, np.int32)
    assert errors_of(lambda: remove_if(x, "ary[i] >")) == [("predicate:1", "ary[i] >^")]
    assert errors_of(lambda: unique(x, "a == c")) == [("is_equal_expr:1", "a == ^c")]
    assert errors_of(lambda: RadixSort(queue.context, "int *x", "y[i]", ["x"])(x)) == [
        ("key_expr:1", "^y[i]")
    ]


def test_a_warning_has_the_same_form_and_names_the_line_that_built(queue, monkeypatch):
    monkeypatch.setenv("PYOPENCL_COMPILER_OUTPUT", "1")
    program = cl.Program(queue.context, "kernel void f() {}\n#warning look here")
    kernel = ElementwiseKernel(queue.context, "int *x", "x[i] = 1", preamble="#warning look here")
    with warnings.catch_warnings(record=True, action="always") as caught:
        program.build()
        if "look here" not in program.get_build_info(queue.device, cl.program_build_info.LOG):
            pytest.skip("this compiler keeps its warnings to itself")
        kernel(cla.empty(queue, 4, np.int32))
    for warning, place in zip(caught, ["source:2", "preamble:1"], strict=True):
        assert warning.filename == __file__
        assert re.search(
            rf"{place}:2: warning: .*\n +\d \| #warning look here\n +\|  \^", str(warning.message)
        )
