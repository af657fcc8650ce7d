"""`clkeep.array` against NumPy, and the parts of PyOpenCL's interface that NumPy lacks."""

import copy
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clkeep as cl
import clkeep.array as cla

GRID = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
PAIR = np.dtype([("count", np.int32), ("weights", np.float32, 2)])


@pytest.fixture
def up(queue):
    return lambda host, dtype=None: cla.to_device(queue, np.asarray(host, dtype))


def same(got, expected):
    np.testing.assert_array_equal(got.get(), expected, strict=True)


def test_any_basic_index_reads_and_writes_like_numpy(up):
    @settings(max_examples=200, deadline=None, derandomize=True, database=None)
    @given(hnp.basic_indices(GRID.shape, allow_newaxis=True), st.permutations(range(3)))
    def check(key, axes):
        device = up(np.ascontiguousarray(GRID.transpose(axes))).transpose(np.argsort(axes))
        host = GRID.copy()
        same(device[key], host[key])
        device[key], host[key] = device[key] + 100, host[key] + 100
        same(device, host)

    check()


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[2, -1, 0]],
        np.s_[:, [[0], [3]], [1, 4]],
        np.s_[[0, 2], :, [1, 4]],
        np.s_[1, :, [1, 4]],
        np.s_[..., None, [3, 1]],
        np.s_[GRID % 7 == 0],
        np.s_[::-1, GRID[0] > 12],
        np.s_[np.array([True, False, True]), 1:, -1],
        np.s_[True, 1],
        np.s_[[]],
    ],
)
def test_index_arrays_and_masks(up, key):
    device, host = up(GRID), GRID.copy()
    same(device[key], host[key])
    device[key] = host[key] = -1
    same(device, host)


@pytest.mark.parametrize(
    "key", [3, (0, 0, 0, 0), [3], [-4], 1.5, np.ones(2, bool), (..., ...), (0, np.ones(3, bool))]
)
def test_a_bad_index_raises(up, key):
    with pytest.raises(IndexError):
        up(GRID)[key]


def test_comparisons_select_and_count(up):
    host = np.arange(400, dtype=np.int32)
    a = up(host)
    same(a > 50, host > 50)
    same(a[~(a > 50) | (a == 399)], host[~(host > 50) | (host == 399)])
    same(a[(a > 50) * (a < 54)], host[51:54])
    assert int(cla.sum(a > 0)) == 399
    same(a[up([1, 0, 1], np.int8)], host[[1, 0, 1]])


@pytest.mark.parametrize(
    ("op", "left", "right"),
    [
        (operator.add, "int8", "uint8"),
        pytest.param(operator.mul, "int32", "float32", marks=pytest.mark.fp64),
        pytest.param(operator.truediv, "int16", "int16", marks=pytest.mark.fp64),
        pytest.param(operator.sub, "float64", "complex64", marks=pytest.mark.fp64),
        (operator.mod, "int64", "uint32"),
        (operator.and_, "bool", "bool"),
    ],
)
def test_types_promote_and_shapes_broadcast(up, op, left, right):
    a, b = np.array([[-7], [0], [100]]).astype(left), np.array([1, 2, 50]).astype(right)
    same(op(up(a), up(b)), op(a, b))


@pytest.mark.fp64
def test_numbers_and_host_arrays_as_operands(up):
    a = up(GRID)
    same(1.5 - a, 1.5 - GRID)
    same(np.float64(2) * a, np.float64(2) * GRID)
    same(GRID[0, 0] + a, GRID[0, 0] + GRID)
    same(up([0, 255], np.uint8) < -1, np.zeros(2, bool))
    with pytest.raises(OverflowError, match="300"):
        up([1], np.uint8) + 300
    with pytest.raises(TypeError):
        a + "1"


@pytest.mark.fp64
@pytest.mark.parametrize("huge", [2**100, 2**200, -(2**200)])
def test_an_integer_of_any_length_stays_an_integer(queue, up, huge):
    same(up([1, 2], np.int32) < huge, np.bool([huge > 0] * 2))
    same(up([1, 2], np.float64) + huge, np.float64([1, 2]) + huge)
    with pytest.raises(OverflowError, match="int32"):
        up([1, 2], np.int32) + huge
    for bounds in [(huge, huge + 2), (0, 2 * huge, huge)]:
        with pytest.raises(OverflowError, match="int64"):
            cla.arange(queue, *bounds, dtype=np.int64)


@pytest.mark.fp64
def test_in_place_operators_keep_the_type_and_survive_overlap(up):
    a, host = up(GRID[0, :, :4]), GRID[0, :, :4].copy()
    a += a.T
    same(a, host + host.T)
    integers = up([1, 2], np.int32)
    with pytest.raises(TypeError, match="float64 result of add"):
        integers += 0.5
    with pytest.raises(ValueError, match=r"\(4, 4\) to \(4,\)"):
        a[0] += a


def test_transfers_pair_elements_by_index_in_any_order(queue):
    for order in "CF":
        a = cla.empty(queue, GRID.shape, GRID.dtype, order)
        for host in (GRID, np.asfortranarray(GRID), np.repeat(GRID, 2, axis=2)[..., ::2]):
            a.fill(0).set(host)
            target = host * 0 if host.flags.forc else np.zeros((3, 4, 10), np.float32)[..., ::2]
            assert a.get(ary=target) is target
            np.testing.assert_array_equal(target, GRID)
    a[::2].set(-GRID[::2], async_=True)
    host, arrived = a[:, 1].get_async()
    arrived.wait()
    np.testing.assert_array_equal(host, GRID[:, 1] * [[-1], [1], [-1]])
    with pytest.raises(ValueError, match="float64"):
        a.set(GRID.astype(np.float64))


def test_structs_are_moved_but_not_computed_on(queue, up):
    host = np.zeros(6, PAIR)
    host["count"] = np.arange(6)
    a = up(host)
    a[::2] = a[1::2]
    a[5] = host[0]
    host[::2], host[5] = host[1::2], host[0].copy()
    same(a[[4, 5, 0]], host[[4, 5, 0]])
    same(cla.concatenate([a[::-1], cla.zeros(queue, 1, PAIR)]), np.append(host[::-1], host[5]))
    same(a.view(np.int32)[::3], host["count"])
    with pytest.raises(TypeError):
        a + a
    with pytest.raises(TypeError):
        a[...] = cla.empty(queue, 6, "V12")


@pytest.mark.parametrize(
    "expression",
    [
        "a.T.reshape(6, -1)",
        "a.reshape(10, 6, order='F')",
        "a[:, ::2].ravel()",
        "a[:, None].squeeze().swapaxes(0, 2)",
        "xp.concatenate([a, a[:, :2]], axis=1)",
        "xp.stack([a, a], axis=-1)",
        "xp.hstack([a[0], a[1]])",
        "xp.vstack([a[0], a[1, 0]])",
        "xp.roll(a, (1, -2), (0, 2))",
        "xp.moveaxis(xp.flip(a, 1), 0, -1)",
        "xp.diff(a, axis=1)",
        "xp.triu(a, 1)",
        "xp.where(a > 9, a, -1)",
        "a.clip(3, 40)",
        "a.sum(axis=(0, 2), keepdims=True)",
        "a.mean(1)",
        "a.var(axis=0)",
        "a[0].T @ a[1]",
        "xp.dot(a[0], a[1, 0])",
        "xp.sort(-a, axis=0)",
    ],
)
def test_function_gives_numpys_answer(up, expression):
    got, expected = (
        eval(expression, {"xp": xp, "a": a}) for xp, a in [(cla, up(GRID)), (np, GRID)]
    )
    np.testing.assert_allclose(got.get(), expected, rtol=1e-6, strict=True)


@pytest.mark.fp64
def test_creation(queue):
    same(cla.arange(queue, 10, 0, -3, dtype=np.uint8), np.arange(10, 0, -3, dtype=np.uint8))
    same(cla.arange(queue, 2**62, 2**62 + 2), np.arange(2**62, 2**62 + 2))
    same(cla.linspace(queue, 0, 1, 7), np.linspace(0, 1, 7))
    same(cla.eye(queue, 2, 4, -1, np.int16), np.eye(2, 4, -1, np.int16))
    same(cla.full(queue, (2, 0), 1j), np.full((2, 0), 1j))
    assert cla.zeros_like(cla.ones(queue, (2, 3), np.int8, "F")).strides == (1, 2)
    for shape in [(-2, -3), 2.5, (1,) * 33, (2**62, 2**62)]:
        with pytest.raises(ValueError):
            cla.empty(queue, shape, np.float32)


def test_a_view_cannot_reach_outside_its_memory(queue, up):
    a = up(GRID)
    with pytest.raises(ValueError, match="cannot hold"):
        cla.as_strided(a, (61,), (4,))
    with pytest.raises(ValueError, match="cannot hold"):
        cla.Array(queue, 60, np.float32, data=a.data, offset=4).get()


def test_conversions_to_python(up):
    a = up(GRID)
    np.testing.assert_array_equal(np.asarray(a), GRID, strict=True)
    assert (float(a[1, 2, 3]), [len(row) for row in a]) == (33.0, [4, 4, 4])
    assert f"{a[0, 1, 0]:.2f}" == "5.00"
    assert repr(a[0, 0, :2]) == "cl.Array([0., 1.], dtype=float32)"
    with pytest.raises(ValueError, match="ambiguous"):
        bool(a)


def test_pickles_and_copies(up, run_python):
    a = up(GRID)
    for twin in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a)):
        twin += a
        same(twin, 2 * GRID)
    same(a, GRID)
    done = run_python(f"import pickle; print(pickle.loads({pickle.dumps(a[0, 1, :2])!r}))")
    assert done.stdout == "[5. 6.]\n", done.stderr
    restore, (version, *fields) = a.__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="format"):
        restore(version + 1, *fields)


def test_results_have_the_subclass_and_its_state(queue):
    class Labelled(cla.Array):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.label = "set"

    a = Labelled(queue, 4, np.float32).fill(2)
    for result in (a + a, a[1:], a.copy(), cla.sum(a), cla.empty_like(a), a[a > 0]):
        assert (type(result), result.label) == (Labelled, "set")
    same(a[a > 0], np.full(4, 2, np.float32))


def test_an_array_with_no_queue_needs_one_to_compute(ctx, queue):
    a = cla.Array(ctx, 3, np.int32)
    with pytest.raises(ValueError, match="no queue"):
        a.fill(1)
    twin = copy.deepcopy(a.fill(1, queue))
    a.fill(2, queue)
    assert (twin.queue, twin.get(queue).tolist()) == (None, [1, 1, 1])


def test_an_array_is_a_kernel_argument(ctx, queue, up):
    source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }"
    twice, a = cl.Program(ctx, source).build().twice, up(GRID)
    twice(cl.CommandQueue(ctx), (a.size,), None, a)
    same(a, 2 * GRID)
    with pytest.raises(ValueError, match="offset or gaps"):
        twice(queue, (5,), None, a[1])


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_an_empty_cumsum_has_an_event(queue, dtype):
    event, sums = cla.cumsum(cla.empty(queue, 0, dtype), return_event=True)
    event.wait()
    assert sums.tolist() == []
