"""Random operations, shapes, strides and dtypes against NumPy, on buffers and on SVM.

Nearly every example compiles a kernel, so their number is small and they are the same on each run.
`CLKEEP_TEST_SCALE=20` draws twenty times as many.
"""

import math
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clkeep as cl
import clkeep.array_api as xp
import clkeep.characterize

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SCALE = float(os.environ.get("CLKEEP_TEST_SCALE", 1))
# The kinds of dtype that the standard defines each function for.
UNARY = {
    "abs negative positive square sign conj real round isnan isinf isfinite": "iufc",
    "ceil floor trunc": "iuf",
    "acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh": "fc",
    "exp expm1 log log1p log2 log10 reciprocal sqrt": "fc",
    "bitwise_invert": "biu",
    "logical_not": "b",
    "signbit": "f",
    "imag": "c",
}
BINARY = {
    "add subtract multiply divide": "iufc",
    "equal not_equal": "biufc",
    "less less_equal greater greater_equal maximum minimum floor_divide remainder": "iuf",
    "atan2 copysign hypot logaddexp nextafter pow": "f",
    "bitwise_and bitwise_or bitwise_xor": "biu",
    "bitwise_left_shift bitwise_right_shift": "i",
    "logical_and logical_or logical_xor": "b",
}
REDUCTIONS = {
    "sum prod all any count_nonzero": "biufc",
    "min max argmin argmax": "iuf",
    "mean var std": "f",
}


def examples(count):
    fixed = settings(
        max_examples=math.ceil(count * SCALE),
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    return lambda test: fixed(given(data=st.data())(test))


@pytest.fixture(scope="module")
def devices():
    """Buffers, and SVM where there is any. They share a context, and so their kernels."""
    default = xp.__array_namespace_info__().default_device()
    if not cl.characterize.has_coarse_grain_buffer_svm(default.queue.device):
        return [default]
    queue = cl.CommandQueue(default.context)
    pool = cl.tools.SVMPool(cl.tools.SVMAllocator(queue.context, queue=queue))
    return [default, xp.Device(queue, pool)]


def dtypes(kinds="biufc"):
    available = xp.__array_namespace_info__().dtypes().values()
    return st.sampled_from([dtype for dtype in available if dtype.kind in kinds])


def functions(table):
    return st.sampled_from(
        [(name, kinds) for names, kinds in table.items() for name in names.split()]
    )


@st.composite
def shapes(draw, min_dims=0, max_dims=4):
    """Mostly small, sometimes empty, and sometimes long enough for several work-groups."""
    extents = st.sampled_from([3, 2, 5, 1, 4, 7, 33, 2, 3, 70, 6, 0, 1031])
    rank = draw(st.sampled_from([n for n in (2, 1, 3, 2, 4, 0) if min_dims <= n <= max_dims]))
    return tuple(draw(st.lists(extents, min_size=rank, max_size=rank).filter(is_small)))


def is_small(shape):
    return math.prod(max(extent, 1) for extent in shape) < 8000


def values(rng, shape, dtype, special):
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        return (rng.uniform(-2, 2, shape) + 1j * rng.uniform(-2, 2, shape)).astype(dtype)
    if dtype.kind == "f":
        common, rare = rng.uniform(-2, 2, shape), [0.0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan]
    else:
        limits = np.iinfo(dtype)
        common = rng.integers(max(limits.min, -9), 10, shape)
        rare = [limits.min, limits.max, limits.max - 1]
    is_rare = rng.random(shape) < 0.15 * special
    return np.where(is_rare, rng.choice(np.array(rare, dtype), shape), common.astype(dtype))


@st.composite
def operands(draw, shape, dtype, special=True):
    """A function that makes one view, with random order, steps and offset, in any namespace."""
    dtype = np.dtype(dtype)
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2])) for _ in shape]
    margin = draw(st.integers(0, 1))
    stored = [shape[axis] * abs(steps[axis]) + margin for axis in order]
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    base = values(rng, np.array(stored, int), dtype, special)
    return View(np.asarray(base), tuple(np.argsort(order)), steps, margin)


class View:
    def __init__(self, base, axes, steps, margin):
        self.base, self.axes, self.steps, self.margin = base, axes, steps, margin

    def __repr__(self):
        return f"View({self.base.dtype}{self.base.shape}, {self.axes}, {self.steps}, {self.margin})"

    def on(self, module, device):
        base = module.asarray(self.base, device=device, copy=True)
        inside = module.permute_dims(base, self.axes)[
            (*[slice(self.margin, None)] * base.ndim, ...)
        ]
        return inside[(*(slice(None, None, step) for step in self.steps), ...)]


def agree(devices, compute, *views, slack=0, atol=0):
    """`compute(module, *arrays)` gives NumPy's results, to within `slack` rounding errors."""
    expected = compute(np, *(view.on(np, "cpu") for view in views))
    expected = expected if isinstance(expected, tuple) else (expected,)
    for device in devices:
        results = compute(xp, *(view.on(xp, device) for view in views))
        results = results if isinstance(results, tuple) else (results,)
        for result, wanted in zip(results, map(np.asarray, expected), strict=True):
            assert result.device is device
            assert (result.shape, result.dtype) == (wanted.shape, device._narrowed(wanted.dtype))
            if slack and result.dtype.kind in "fc":
                error = slack * np.finfo(result.dtype).eps
                np.testing.assert_allclose(np.asarray(result), wanted, error, error * atol)
            else:
                np.testing.assert_array_equal(np.asarray(result), wanted.astype(result.dtype))


def stretchable_to(shape):
    """Shapes that broadcast to `shape`."""
    extents = st.tuples(*(st.sampled_from([extent, extent, 1]) for extent in shape))
    return st.builds(lambda full, cut: full[cut:], extents, st.sampled_from([0, 0, 1]))


def axes_of(shape):
    return st.integers(-len(shape), len(shape) - 1)


def is_exact_here(*types):
    """Whether the device has the type in which NumPy computes on these."""
    return np.result_type(*types) in xp.__array_namespace_info__().dtypes().values()


@examples(20)
def test_unary_functions(devices, data):
    name, kinds = data.draw(functions(UNARY))
    x = data.draw(operands(data.draw(shapes()), data.draw(dtypes(kinds))))
    agree(devices, lambda m, x: getattr(m, name)(x), x, slack=16, atol=1)


@examples(35)
def test_binary_functions_broadcast_and_promote(devices, data):
    name, kinds = data.draw(functions(BINARY))
    shape, types = data.draw(shapes()), [data.draw(dtypes(kinds)) for _ in "ab"]
    assume(is_exact_here(*types))
    assume(not name.startswith("bitwise") or np.result_type(*types).kind != "f")
    # The standard's floor of a quotient with an infinity is not NumPy's.
    special = name != "floor_divide" or np.result_type(*types).kind != "f"
    a, b = (data.draw(operands(data.draw(stretchable_to(shape)), t, special)) for t in types)
    agree(devices, lambda m, a, b: getattr(m, name)(a, b), a, b, slack=16, atol=name == "logaddexp")


@examples(8)
def test_astype(devices, data):
    x = data.draw(operands(data.draw(shapes()), data.draw(dtypes()), special=False))
    to = data.draw(dtypes({"c": "bc", "f": "bifc"}.get(x.base.dtype.kind, "biufc")))
    agree(devices, lambda m, x: m.astype(x, to), x)


@examples(15)
def test_in_place_operators_on_overlapping_views(devices, data):
    n = data.draw(st.sampled_from([4, 37]))
    cuts = st.sampled_from([slice(n), slice(1, None), slice(n, 0, -1)])
    target, source, transposes = data.draw(cuts), data.draw(cuts), data.draw(st.booleans())

    def compute(m, x):
        other = x[source, source]
        x[target, target] += other.T if transposes else other
        return x

    agree(devices, compute, data.draw(operands((n + 1, n + 1), xp.int32)))


@examples(25)
def test_reductions(devices, data):
    name, kinds = data.draw(functions(REDUCTIONS))
    shape = data.draw(shapes(min_dims=1))
    dtype = data.draw(dtypes(kinds))
    assume(0 not in shape or kinds == "biufc")
    assume(name != "prod" or dtype.kind in "biu" or math.prod(shape) < 50)
    many = st.nothing() if name.startswith("arg") else hnp.valid_tuple_axes(len(shape))
    options = {
        "axis": data.draw(axes_of(shape) | st.none() | many),
        "keepdims": data.draw(st.booleans()),
    }
    x = data.draw(operands(shape, dtype))
    agree(
        devices,
        lambda m, x: getattr(m, name)(x, **options),
        x,
        slack=64,
        atol=math.prod(shape) ** 0.5,
    )


@examples(6)
def test_cumulative_sums(devices, data):
    shape = data.draw(shapes(min_dims=1))
    options = {"axis": data.draw(axes_of(shape)), "include_initial": data.draw(st.booleans())}
    x = data.draw(operands(shape, data.draw(dtypes("iufc"))))
    agree(devices, lambda m, x: m.cumulative_sum(x, **options), x, slack=64, atol=max(shape) ** 0.5)


@examples(5)
def test_sorting_is_stable(devices, data):
    shape = data.draw(shapes(min_dims=1))
    options = {"axis": data.draw(axes_of(shape)), "stable": True}
    x = data.draw(operands(shape, data.draw(dtypes("iuf"))))
    agree(devices, lambda m, x: (m.sort(x, **options), m.argsort(x, **options)), x)


@examples(2)
def test_sets_and_searches(devices, data):
    dtype = data.draw(dtypes("iu"))
    x, y = (data.draw(operands(data.draw(shapes(min_dims=1)), dtype)) for _ in "xy")

    def compute(m, x, y):
        found = m.unique_all(x)
        return *found, m.isin(y, x), m.searchsorted(found.values, y, side="right")

    agree(devices, compute, x, y)


@examples(6)
def test_products(devices, data):
    batch, (rows, inner, columns) = data.draw(shapes(0, 1)), data.draw(shapes(3, 3))
    assume(is_small((*batch, rows, inner, columns)))
    dtype = data.draw(dtypes("iufc"))
    a = data.draw(operands((*batch, rows, inner), dtype, special=dtype.kind != "f"))
    b = data.draw(operands((inner, columns), dtype, special=False))

    def compute(m, a, b):
        return a @ b, m.tensordot(b, a, axes=([0], [-1])), m.vecdot(a[..., None], b, axis=-2)

    agree(devices, compute, a, b, slack=64, atol=inner**0.5)


@examples(100)
def test_slices_read_and_write(devices, data):
    shape = data.draw(shapes())
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    picked = np.empty(shape)[key].shape
    new = data.draw(operands(data.draw(stretchable_to(picked)), xp.int32))

    def compute(m, x, new):
        before = m.asarray(x[key], copy=True)
        x[key] = new
        return before, x

    agree(devices, compute, data.draw(operands(shape, xp.int32)), new)


@examples(10)
def test_index_arrays_and_masks_read_and_write(devices, data):
    shape = data.draw(shapes(min_dims=1, max_dims=3))
    assume(0 not in shape)
    mask = data.draw(operands(shape[: data.draw(st.integers(1, len(shape)))], xp.bool))
    picks = [hnp.arrays(np.int64, 4, elements=st.integers(-n, n - 1)) for n in shape]
    key = [data.draw(picks[0]), *(data.draw(pick | st.just(slice(1, None))) for pick in picks[1:])]

    def compute(m, x, mask):
        here = tuple(k if isinstance(k, slice) else m.asarray(k, device=x.device) for k in key)
        read = x[here], x[mask]
        x[here] = 100
        x[mask] = -x[mask]
        return *read, x

    agree(devices, compute, data.draw(operands(shape, xp.int32)), mask)


@examples(100)
def test_rearranging(devices, data):
    shape = data.draw(shapes(min_dims=1, max_dims=3))
    axis, count = data.draw(axes_of(shape)), data.draw(st.integers(0, 3))
    counts = data.draw(st.lists(st.integers(0, 2), max_size=4).map(tuple))
    forms = {
        "concat": lambda m, x: m.concat([x, m.flip(x, axis=axis)], axis=axis),
        "concat flat": lambda m, x: m.concat([x, x], axis=None),
        "stack": lambda m, x: m.stack([x, m.flip(x)], axis=axis),
        "unstack": lambda m, x: m.unstack(x, axis=axis)[:3],
        "reshape": lambda m, x: m.reshape(x, shape[::-1]),
        "moveaxis": lambda m, x: m.moveaxis(x, 0, axis),
        "squeeze": lambda m, x: m.squeeze(m.expand_dims(x, axis=(0, -1)), axis=-1),
        "roll": lambda m, x: (m.roll(x, count - 2, axis=axis), m.roll(x, 11 * count)),
        "repeat": lambda m, x: (m.repeat(x, count, axis=axis), m.repeat(x, count)),
        "tile": lambda m, x: m.tile(x, counts),
        "diff": lambda m, x: m.diff(x, axis=axis, n=count + 1, prepend=x),
    }
    agree(
        devices,
        forms[data.draw(st.sampled_from(list(forms)))],
        data.draw(operands(shape, xp.int32)),
    )
