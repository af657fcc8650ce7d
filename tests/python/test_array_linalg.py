"""Linear algebra, judged by residuals and orthogonality at the thresholds of LAPACK's tests."""

import os

import numpy as np
import pytest

import clkeep as cl
import clkeep.array_api as xp
from clkeep.array_api import linalg

WIDE = int(os.environ.get("CLKEEP_TEST_SCALE", "1")) > 1
DOUBLES = [pytest.param(it, marks=pytest.mark.fp64) for it in (np.float64, np.complex128)]
#: Each type takes a set of kernels. The widest differs most from the first.
any_dtype = pytest.mark.parametrize(
    "dtype", [np.float32, np.complex64, *DOUBLES] if WIDE else [np.float32, DOUBLES[1]]
)
#: For one work-item, for a team, and for several panels.
SIDES = [3, 13, 70] + WIDE * [1, 2, 4, 8, 9, 16, 17, 24, 25, 32, 33, 64, 65, 131, 300]
SHAPES = [(n, n) for n in SIDES] + [(7, 3), (13, 40), (90, 37)] + WIDE * [(1, 5), (5, 1), (40, 150)]
#: Tall enough to be cut into chunks.
TALL = (8300, 5)
THRESHOLD = 30


def noise(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return real + 1j * imaginary if np.dtype(dtype).kind == "c" else real


def adjoint(a):
    return np.conj(a).mT


def spectra(count, dtype):
    """Awkward lists of singular values. All but the last three are far from singular."""
    info, steps = np.finfo(dtype), np.linspace(0, 1, count)
    even = 1 - steps / 2
    return np.array([
        even,
        np.ones(count),
        1 + np.round(2 * steps) + 4 * info.eps * steps,
        float(info.eps) ** (steps / 2),
        even * float(info.max) / 1e4,
        even * float(info.tiny) / float(info.eps) * 1e4,
        float(info.eps) ** (3 * steps),
        even * (steps < 0.4),
        0 * even,
    ])  # fmt: skip


def matrices(shape, dtype, is_hermitian=False, signs=1):
    """A stack with each of the `spectra`."""
    values = spectra(min(shape), dtype) * signs
    left, right = (
        np.linalg.qr(noise((len(values), side, min(shape)), dtype, seed)).Q
        for seed, side in enumerate(shape)
    )
    return (left * values[:, None] @ adjoint(left if is_hermitian else right)).astype(dtype)


def run(function, *arrays, **options):
    result = function(*map(xp.asarray, arrays), **options)
    return [*map(np.asarray, result)] if isinstance(result, tuple) else np.asarray(result)


def wide(a):
    return a.astype(np.complex128)


def norm(a):
    return np.abs(wide(a)).sum(axis=-2).max(axis=-1, initial=0)


def assert_small(residual, scale, dtype):
    """Each matrix's residual is a small multiple of its side, its scale and the precision."""
    bound = THRESHOLD * max(residual.shape[-2:]) * float(np.finfo(dtype).eps) / 2 * scale
    assert (norm(residual) <= bound).all(), norm(residual) / bound * THRESHOLD


def assert_orthonormal(q):
    product = adjoint(wide(q)) @ q
    assert_small(product - np.eye(q.shape[-1]), max(1, q.shape[-2] / max(1, q.shape[-1])), q.dtype)


def assert_solves(a, x, b):
    assert x.dtype == a.dtype
    assert_small(wide(a) @ x - b, norm(a) * norm(x), a.dtype)


@any_dtype
def test_solve_and_inv(dtype):
    for side in SIDES:
        a = matrices((side, side), dtype)[:-3]
        b = (wide(a) @ noise((len(a), side, 37), dtype)).astype(np.complex128)
        b = (b if np.dtype(dtype).kind == "c" else b.real).astype(dtype)
        assert_solves(a, run(linalg.solve, a, b), b)
        assert_solves(a[:4], run(linalg.inv, a[:4]), np.eye(side))


@any_dtype
def test_lu_can_be_used_again_and_is_that_of_lapack(dtype):
    a, b = noise((70, 70), dtype).astype(dtype), noise((2, 70, 3), dtype, 1).astype(dtype)
    factors = linalg.lu_factor(xp.asarray(a))
    for sides in b:
        assert_solves(a, np.asarray(linalg.lu_solve(factors, xp.asarray(sides))), sides)
    lu, swapped = np.asarray(factors.lu), a.copy()
    for row, other in enumerate(np.asarray(factors.pivots)):
        swapped[[row, other]] = swapped[[other, row]]
    assert_small((np.tril(lu, -1) + np.eye(70)) @ np.triu(lu) - swapped, norm(a), dtype)
    assert np.abs(np.tril(lu, -1)).max() <= 1.5
    ties = np.tri(70, dtype=dtype) * (-1) ** np.arange(70, dtype=np.int8)[:, None]
    np.testing.assert_array_equal(linalg.lu_factor(xp.asarray(ties)).pivots, np.arange(70))


@any_dtype
@pytest.mark.parametrize("lower", [False, True])
def test_solve_triangular_reads_one_triangle(dtype, lower):
    a, b = noise((2, 70, 70), dtype) / 9 + np.eye(70), noise((70, 20), dtype).astype(dtype)
    own = np.tri(70, dtype=bool) if lower else np.tri(70, dtype=bool).T
    given, a = np.where(own, a, np.nan).astype(dtype), np.where(own, a, 0).astype(dtype)
    assert_solves(a, run(linalg.solve_triangular, given, b, lower=lower), b)
    a[:, range(70), range(70)], given[:, range(70), range(70)] = 1, 0
    assert_solves(a, run(linalg.solve_triangular, given, b, lower=lower, unit_diagonal=True), b)


@any_dtype
def test_determinants(dtype):
    for side in SIDES:
        a = matrices((side, side), dtype)[[0, 1, 4, 5, 8]]
        (sign, logarithm), expected = run(linalg.slogdet, a), np.linalg.slogdet(wide(a))
        tolerance = THRESHOLD * side * np.finfo(dtype).eps
        np.testing.assert_allclose(sign, expected.sign, atol=tolerance)
        np.testing.assert_allclose(logarithm, expected.logabsdet, rtol=tolerance, atol=tolerance)
    graded = np.diag([1e30, 1e30, -1e-30, 1e-30]).astype(dtype)
    np.testing.assert_allclose(run(linalg.det, graded), -1, rtol=1e-6)


@any_dtype
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky(dtype, upper):
    for side in SIDES:
        a, half = matrices((side, side), dtype, True)[:-3], np.triu if upper else np.tril
        factor = run(
            linalg.cholesky, np.where(half(np.ones(a.shape, bool)), a, np.nan), upper=upper
        )
        np.testing.assert_array_equal(factor, half(factor))
        lower = wide(adjoint(factor) if upper else factor)
        assert_small(lower @ adjoint(lower) - a, norm(a), dtype)


@any_dtype
def test_qr(dtype):
    for shape in [*SHAPES, TALL]:
        a = matrices(shape, dtype)
        for mode in ["reduced"] if shape == TALL else ["reduced", "complete"]:
            (q, r), expected = run(linalg.qr, a, mode=mode), np.linalg.qr(a[0], mode)
            np.testing.assert_array_equal(r, np.triu(r))
            assert_orthonormal(q)
            assert_small(wide(q) @ r - a, norm(a), dtype)
            # The signs are NumPy's too.
            np.testing.assert_allclose(r[0], expected.R, atol=1e-4)


def check_eigh(a):
    values, vectors = run(linalg.eigh, np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan))
    assert (values.dtype, vectors.dtype) == (a.real.dtype, a.dtype)
    assert (np.diff(values) >= 0).all()
    assert_orthonormal(vectors)
    assert_small(wide(vectors) * values[..., None, :] @ adjoint(vectors) - a, norm(a), a.dtype)
    np.testing.assert_array_equal(run(linalg.eigvalsh, a), values)


def check_svd(a, full):
    (u, s, vh), inner = run(linalg.svd, a, full_matrices=full), min(a.shape[-2:])
    assert (u.shape[-1], vh.shape[-2]) == (a.shape[-2:] if full else (inner, inner))
    assert (np.diff(s) <= 0).all() and (s >= 0).all()
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_small(wide(u[..., :inner]) * s[..., None, :] @ vh[..., :inner, :] - a, norm(a), a.dtype)
    np.testing.assert_array_equal(run(linalg.svdvals, a), s)


@any_dtype
def test_eigh(dtype):
    for side in SIDES:
        check_eigh(matrices((side, side), dtype, True, signs=(-1) ** np.arange(side)))


@any_dtype
def test_svd(dtype):
    for shape in SHAPES:
        check_svd(matrices(shape, dtype), full=shape[0] % 2 == 1)
    check_svd(matrices(TALL, dtype)[0], full=False)


@any_dtype
def test_matrices_with_structure(dtype):
    """Exact zeros and exact repeats take paths that random matrices never do."""
    for side in SIDES:
        steps, chain = np.arange(side), np.eye(side, k=1) + np.eye(side, k=-1)
        glued = np.diag(np.abs(steps % 21 - 10)) + chain * np.where(steps % 21, 1, 1e-7)
        graded = noise((side, side), dtype) * np.outer(*2 * [np.logspace(0, -12, side)])
        patterns = [
            np.eye(side),
            np.ones((side, side)),
            chain,
            np.diag(steps % 3),
            np.eye(side)[::-1],
        ]
        a = np.array([*patterns, np.eye(side, k=1), np.tri(side), glued, graded], dtype)
        check_svd(a, full=True)
        check_eigh(a + adjoint(a))


@pytest.mark.parametrize("side", [3, 9, 34])
def test_one_matrix_through_every_kernel(side):
    """This is small enough for Oclgrind."""
    a = matrices((side, side), np.float32, is_hermitian=True)[0]
    assert_solves(a, run(linalg.inv, a), np.eye(side))
    assert run(linalg.slogdet, a)[0] == 1
    lower, (q, r) = run(linalg.cholesky, a), run(linalg.qr, a)
    (values, vectors), (u, s, vh) = run(linalg.eigh, a), run(linalg.svd, a)
    for product in (lower @ lower.T, q @ r, vectors * values @ vectors.T, u * s @ vh):
        assert_small(product - a, norm(a), np.float32)


def test_a_matrix_with_more_rows_than_a_team():
    a = noise((2, 270, 270), np.float32).astype(np.float32)
    assert_solves(a, run(linalg.inv, a), np.eye(270))
    check_eigh(a + a.mT)
    q, r = run(linalg.qr, a)
    assert_small(wide(q) @ r - a, norm(a), np.float32)


def test_many_tiny_matrices():
    a = noise((5000, 3, 3), np.float32).astype(np.float32)
    check_eigh(a + a.mT)
    check_svd(a, full=True)
    assert_solves(a, run(linalg.inv, a), np.eye(3))


@pytest.mark.parametrize("side", [5, 16, 19, 32])
def test_small_matrices_that_share_a_work_group(side):
    """On a GPU, the last group has room to spare, and wide sides are cut into runs."""
    a = matrices((side, side), np.float32, is_hermitian=True)[:5]
    b = (wide(a) @ noise((5, side, 150), np.float32)).real.astype(np.float32)
    assert_solves(a, run(linalg.solve, a, b), b)
    lower = wide(run(linalg.cholesky, a))
    assert_small(lower @ lower.mT - a, norm(a), np.float32)
    check_eigh(a)


def test_a_small_block_keeps_its_own_eigenvalues():
    a = np.zeros((5, 5), np.float32)
    a[:2, :2], a[2:, 2:] = [[2e9, 1e9], [1e9, 2e9]], np.eye(3) + 1
    np.testing.assert_allclose(run(linalg.eigvalsh, a), [1, 1, 4, 1e9, 3e9], rtol=1e-5)


@any_dtype
def test_eig(dtype):
    for side in filter(lambda side: side < 100, SIDES):
        scales = np.logspace(0, 9, side)
        a = noise((side, side), dtype)
        defective, cyclic = np.eye(side) + np.eye(side, k=-1), np.roll(np.eye(side), 1, 0)
        a = np.array(
            [a, a * scales / scales[:, None], defective, cyclic, 0 * a, a + a.T, a * 1e30], dtype
        )
        values, vectors = run(linalg.eig, a)
        assert values.dtype == vectors.dtype == np.result_type(dtype, 1j)
        assert_small(
            wide(a) @ vectors - wide(vectors) * values[:, None], norm(a) * norm(vectors), dtype
        )
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, rtol=1e-5)
        np.testing.assert_allclose(run(linalg.eigvals, a)[0], values[0], rtol=1e-6)
        np.testing.assert_allclose(np.sort(abs(values[1])), np.sort(abs(values[0])), atol=1e-3)
        assert (values[2] == 1).all()
        if np.dtype(dtype).kind == "f":
            np.testing.assert_array_equal(np.sort(values[0]), np.sort(values[0].conj()))


def test_least_squares_and_the_pseudo_inverse():
    a, b = matrices((40, 13), np.float32)[[0, 7, 8]], noise((40, 9), np.float32).astype(np.float32)
    x, residuals, rank, _ = run(linalg.lstsq, a, b)
    inverse = np.linalg.pinv(a, rtol=1e-4)
    assert rank.tolist() == run(linalg.matrix_rank, a).tolist() == [13, 5, 0]
    np.testing.assert_allclose(run(linalg.pinv, a), inverse, atol=1e-5)
    np.testing.assert_allclose(x, inverse @ b, atol=1e-4)
    np.testing.assert_allclose(residuals, ((a @ x - b) ** 2).sum(axis=-2), rtol=1e-5)
    assert run(linalg.matrix_rank, a[0], rtol=0.9) == 3


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -2, np.inf])
def test_matrix_norms(order):
    a = matrices((13, 13), np.float32)[:3]
    expected = np.linalg.matrix_norm(a, ord=order, keepdims=True)
    np.testing.assert_allclose(
        run(linalg.matrix_norm, a, ord=order, keepdims=True), expected, rtol=1e-5
    )


def test_the_small_functions():
    a = noise((3, 3), np.float32).astype(np.float32)
    calls = [("vector_norm", {"ord": order, "axis": 1}) for order in (0, 2, -np.inf, 3)]
    calls += [(name, {"offset": offset}) for name in ("diagonal", "trace") for offset in (-1, 9)]
    for name, options in calls:
        expected = getattr(np.linalg, name)(a, **options)
        np.testing.assert_allclose(run(getattr(linalg, name), a, **options), expected, rtol=1e-5)
    for power in (0, 5, -2):
        expected = np.linalg.matrix_power(a, power)
        np.testing.assert_allclose(linalg.matrix_power(xp.asarray(a), power), expected, rtol=1e-4)
    np.testing.assert_allclose(run(linalg.cross, a, a[0] + 1), np.cross(a, a[0] + 1), atol=1e-6)


def test_views_vectors_and_leading_axes():
    a = (noise((2, 1, 26, 13), np.float32) + 9 * np.repeat(np.eye(13), 2, axis=0)).astype(
        np.float32
    )
    b, view = noise((3, 13, 2), np.float32).astype(np.float32), np.s_[..., ::-2, ::-1]
    on_device = xp.asarray(a)[view].mT
    for sides in (b, b[0, :, 0]):
        solution = linalg.solve(on_device, xp.asarray(sides))
        np.testing.assert_allclose(solution, np.linalg.solve(a[view].mT, sides), atol=1e-6)
    np.testing.assert_array_equal(on_device, a[view].mT)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (0, 40, 40), (3, 0), (2, 0, 3)])
def test_empty_matrices(shape):
    a = np.zeros(shape, np.float32)
    square = ["cholesky", "det", "eigh", "eigvals", "inv", "slogdet"] * (shape[-1] == shape[-2])
    for name in ["pinv", "qr", "svd", "svdvals", *square]:
        result, expected = run(getattr(linalg, name), a), getattr(np.linalg, name)(a)
        pairs = (
            zip(result, expected, strict=True) if isinstance(result, list) else [(result, expected)]
        )
        for ours, theirs in pairs:
            assert ours.shape == theirs.shape, name
            np.testing.assert_array_equal(ours, theirs, name)


@pytest.mark.parametrize("side", [3, 13, 70])
def test_one_bad_matrix_is_refused(side):
    good = matrices((side, side), np.float32, True)[:3]

    def spoilt(change):
        a = good.copy()
        change(a[1])
        return xp.asarray(a)

    singular = spoilt(lambda a: a[:, 2].fill(0))
    for refuses in (
        linalg.inv,
        lambda a: linalg.solve(a, a),
        lambda a: linalg.solve_triangular(a, a),
    ):
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            refuses(singular)
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(spoilt(lambda a: a[-1, -1:].fill(-1)))
    for value in (np.nan, np.inf):
        for place in (np.s_[-1, :1], np.s_[-1, -1:]):
            a = spoilt(lambda a, value=value, place=place: a[place].fill(value))
            for refuses in (linalg.cholesky, linalg.eigh, linalg.svd, linalg.eig, linalg.pinv):
                with pytest.raises(np.linalg.LinAlgError):
                    refuses(a)
    a = spoilt(lambda a: a[-1, :1].fill(np.nan))
    for result in (linalg.inv(a), linalg.qr(a).R, linalg.det(a)):
        assert np.isnan(np.asarray(result)).reshape(3, -1).any(axis=1).tolist() == [
            False,
            True,
            False,
        ]


@pytest.mark.parametrize("side", [2, 9])
def test_a_row_that_is_a_multiple_of_another_is_found(side):
    pairs = [[[a, b], [k * a, k * b]] for a, b, k in np.ndindex(10, 10, 10) if a and b]
    a = np.tile(np.eye(side, dtype=np.float32), (len(pairs), 1, 1))
    a[:, :2, :2] = pairs
    assert (run(linalg.det, a) == 0).mean() > 0.9
    a[0, :2, :2] = [[1, 2], [3, 6]]
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        run(linalg.inv, a[0])


@pytest.mark.parametrize("side", [3, 9])
def test_an_overflow_in_the_elimination_shows(side):
    a = np.eye(side, dtype=np.float32)
    a[:2, :2] = [[2e38, 2e38], [-2e38, 2e38]]
    assert np.isnan(run(linalg.solve, a, np.full(side, 1e38, np.float32))[:2]).all()


def test_sides_that_share_a_matrix_do_not_copy_it():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    device = xp.Device(queue, pool := cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)))
    a = xp.asarray(np.tile(2 * np.eye(70, dtype=np.float32), (2, 1, 1, 1)), device=device)
    x = np.asarray(linalg.solve(a, xp.ones((500, 70, 1), dtype=xp.float32, device=device)))
    assert x.shape == (2, 500, 70, 1) and (x == 0.5).all()
    assert pool.stats.peak_bytes < 8 * x.nbytes


def test_behind_a_user_event_the_result_carries_the_refusal():
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    a, gate = (
        xp.zeros((3, 3), dtype=xp.float32, device=xp.Device(queue)),
        cl.UserEvent(queue.context),
    )
    a.as_cl_array().fill(1, wait_for=[gate])
    inverse = linalg.inv(a)
    gate.set_status(cl.command_execution_status.COMPLETE)
    with pytest.raises(cl.RuntimeError, match="singular"):
        np.asarray(inverse)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: linalg.inv(a[:2]), np.linalg.LinAlgError, "square"),
        (lambda a: linalg.svd(a[0]), np.linalg.LinAlgError, "matrices"),
        (lambda a: linalg.solve(a, a[:2]), ValueError, "do not fit"),
        (lambda a: linalg.solve(a, a[0, 0]), ValueError, "do not fit"),
        (lambda a: linalg.qr(a, mode="thin"), ValueError, "reduced"),
        (lambda a: linalg.matrix_norm(a, ord=3), ValueError, "not 3"),
        (lambda a: linalg.cross(a[:, :2], a[:, :2]), ValueError, "three elements"),
        (lambda a: linalg.lu_solve((a, xp.asarray([0, 3, 2])), a), IndexError, "pivot"),
        (lambda a: linalg.lu_solve((a, a), a), ValueError, "pivots"),
        (lambda a: linalg.det(np.eye(3)), TypeError, "asarray"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.eye(3, dtype=xp.float32))
