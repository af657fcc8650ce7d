"""`clkeep.numpy.random`: its laws against SciPy's, and what a seed promises."""

import copy
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from scipy import stats

import clkeep.numpy as np

SCALE = int(os.environ.get("CLKEEP_TEST_SCALE", "1"))
COUNT = 20_000 * SCALE
# Seeds are fixed. A right law would fall below this for one seed in 100,000.
UNLIKELY = 1e-5
wide = pytest.mark.skipif(SCALE == 1, reason="compiles many kernels: set CLKEEP_TEST_SCALE=2")

REAL = [
    ("uniform", (-2, 5), stats.uniform(-2, 7)),
    ("normal", (1, 3), stats.norm(1, 3)),
    ("lognormal", (0.5, 0.7), stats.lognorm(0.7, scale=numpy.exp(0.5))),
    ("exponential", (2,), stats.expon(scale=2)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("pareto", (3,), stats.lomax(3)),
    ("weibull", (1.5,), stats.weibull_min(1.5)),
    ("power", (2.5,), stats.powerlaw(2.5)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ("triangular", (-1, 0, 3), stats.triang(0.25, -1, 4)),
    ("standard_cauchy", (), stats.cauchy()),
    ("wald", (2, 3), stats.invgauss(2 / 3, scale=3)),
    *(("vonmises", (0, kappa), stats.vonmises(kappa)) for kappa in (1e-9, 2, 1e6)),
    *(("gamma", (shape, 2), stats.gamma(shape, scale=2)) for shape in (0.2, 1, 7.5, 1e6)),
    *(("beta", pair, stats.beta(*pair)) for pair in ((0.3, 0.6), (2, 50))),
    ("chisquare", (3,), stats.chi2(3)),
    ("f", (4, 9), stats.f(4, 9)),
    ("standard_t", (2.5,), stats.t(2.5)),
    ("noncentral_chisquare", (0.8, 5), stats.ncx2(0.8, 5)),
    ("noncentral_f", (3, 8, 40), stats.ncf(3, 8, 40)),
]
WHOLE = [
    *(
        ("poisson", (mean,), stats.poisson(mean))
        for mean in (0.01, 0.9, 1, 9.9, 23.9, 24, 300, 1e9)
    ),
    *(("binomial", pair, stats.binom(*pair)) for pair in ((1, 0.5), (9, 0.8), (10**9, 0.25))),
    ("binomial", (10**12, 3e-12), stats.poisson(3)),
    ("negative_binomial", (2.5, 0.2), stats.nbinom(2.5, 0.2)),
    *(
        ("hypergeometric", (good, bad, taken), stats.hypergeom(good + bad, good, taken))
        for good, bad, taken in ((1, 1, 1), (7, 20, 5), (20, 7, 22), (3, 900, 50), (4000, 900, 700))
    ),
    *(("geometric", (chance,), stats.geom(chance)) for chance in (0.7, 1e-3)),
    ("zipf", (2.5,), stats.zipf(2.5)),
    *(("logseries", (chance,), stats.logser(chance)) for chance in (0.3, 0.95)),
    ("integers", (-3, 14), stats.randint(-3, 14)),
]


def assert_counts_fit(counts, chances):
    assert stats.chisquare(counts, numpy.multiply(chances, numpy.sum(counts))).pvalue > UNLIKELY


@pytest.mark.parametrize(("law", "parameters", "reference"), REAL, ids=[row[0] for row in REAL])
def test_real_numbers_follow_their_law(law, parameters, reference):
    numbers = getattr(np.random.default_rng(1), law)(*parameters, size=COUNT).get()
    assert numbers.dtype == np.zeros(0).dtype
    assert stats.kstest(numbers.astype(float), reference.cdf).pvalue > UNLIKELY
    assert stats.spearmanr(numbers[1:], numbers[:-1]).pvalue > UNLIKELY


@pytest.mark.parametrize(("law", "parameters", "reference"), WHOLE, ids=[row[0] for row in WHOLE])
def test_integers_follow_their_law(law, parameters, reference):
    numbers = getattr(np.random.default_rng(2), law)(*parameters, size=COUNT).get()
    low, high = reference.support()
    assert numbers.dtype == numpy.int64
    assert low <= numbers.min() <= numbers.max() <= high
    ends = numpy.unique(reference.ppf([0.002, *numpy.linspace(0.05, 0.95, 19), 0.99, 0.998]))
    ends = ends[reference.sf(ends) > 1e-3]
    counts = numpy.bincount(numpy.searchsorted(ends, numbers), minlength=len(ends) + 1)
    assert_counts_fit(counts, numpy.diff([0, *reference.cdf(ends), 1]))


def test_parameters_at_their_limits_give_certain_results():
    rng = np.random.default_rng(3)
    for law, parameters, value in [
        ("poisson", (0,), 0),
        ("binomial", (7, 1), 7),
        ("binomial", (0, 0.5), 0),
        ("hypergeometric", (4, 0, 3), 3),
        ("hypergeometric", (4, 5, 9), 4),
        ("negative_binomial", (3, 1), 0),
        ("geometric", (1,), 1),
        ("logseries", (0,), 1),
        ("zipf", (1e4,), 1),
        ("gamma", (0,), 0),
        ("normal", (5, 0), 5),
        ("uniform", (2, 2), 2),
    ]:
        assert set(getattr(rng, law)(*parameters, size=500).tolist()) == {value}, law


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda rng: rng.normal(0, -1), ValueError),
        (lambda rng: rng.normal(1j), TypeError),
        (lambda rng: rng.uniform(0, numpy.inf), ValueError),
        (lambda rng: rng.binomial(3, 1.5), ValueError),
        (lambda rng: rng.poisson(numpy.nan), ValueError),
        (lambda rng: rng.triangular(0, 3, 2), ValueError),
        (lambda rng: rng.hypergeometric(1, 2, 4), ValueError),
        (lambda rng: rng.integers(3, 3), ValueError),
        (lambda rng: rng.integers(257, dtype="u1"), ValueError),
        (lambda rng: rng.integers(3, dtype="f4"), TypeError),
        (lambda rng: rng.random(3, "f2"), TypeError),
        (lambda rng: rng.random(-1), ValueError),
        (lambda rng: rng.normal(np.zeros(3), size=4), ValueError),
        (lambda rng: rng.choice(3, 4, replace=False), ValueError),
        (lambda rng: rng.choice(0), ValueError),
        (lambda rng: rng.choice(3, p=[0.5, 0.5]), ValueError),
        (lambda rng: rng.shuffle((1, 2)), TypeError),
        (lambda rng: np.random.default_rng(numpy.random.default_rng(0)), TypeError),
        (lambda rng: np.random.default_rng(-1), ValueError),
    ],
)
def test_bad_arguments_are_refused(call, error):
    with pytest.raises(error):
        call(np.random.default_rng(0))


def test_a_seed_gives_these_numbers_on_every_device():
    rng = np.random.default_rng(2024)
    numpy.testing.assert_allclose(rng.random(3).get(), [0.1425992, 0.3096647, 0.3777857], atol=1e-6)
    numpy.testing.assert_allclose(
        rng.normal(size=3).get(), [1.052016, -0.622044, 0.903265], atol=1e-5
    )
    numpy.testing.assert_allclose(
        rng.gamma(2.5, size=3).get(), [0.40759, 0.65741, 2.38476], atol=1e-4
    )
    assert rng.integers(1000, size=4).tolist() == [113, 852, 844, 925]
    assert rng.poisson(20, 4).tolist() == [31, 20, 22, 22]
    assert rng.permutation(6).tolist() == [4, 1, 3, 2, 0, 5]


def test_copies_pickles_and_states_go_on_with_the_same_numbers():
    rng = np.random.default_rng([1, 2])
    first, state = rng.random(4).tolist(), rng.bit_generator.state
    others = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng)), np.random.default_rng()]
    others[2].bit_generator.state = state
    second = rng.random(4).tolist()
    assert second != first
    assert [other.random(4).tolist() for other in others] == [second] * 3
    with pytest.raises(ValueError, match="format 9"):
        rng.bit_generator.state = state | {"format": 9}


def test_children_jumps_and_threads_get_streams_of_their_own():
    rng = np.random.default_rng(5)
    generators = [*rng.spawn(3), np.random.Generator(rng.bit_generator.jumped()), *[rng] * 40]
    with ThreadPoolExecutor(4) as threads:
        drawn = list(threads.map(lambda each: each.integers(2**62, size=9).tolist(), generators))
    assert len(set(numpy.ravel(drawn))) == 9 * len(generators)


def test_the_older_functions_share_one_seeded_state():
    np.random.seed(6)
    state, rng = np.random.get_state(), np.random.default_rng(6)
    assert np.random.rand(2, 3).tolist() == rng.random((2, 3)).tolist()
    assert np.random.randn(2).tolist() == rng.standard_normal(2).tolist()
    assert np.random.randint(3, 9, 5).tolist() == rng.integers(3, 9, 5).tolist()
    assert np.random.uniform(2, 3).shape == np.random.rand().shape == ()
    np.random.set_state(state)
    assert np.random.random(3).tolist() == np.random.RandomState(6).random_sample(3).tolist()


def test_every_order_is_equally_likely():
    rng = np.random.default_rng(7)
    lines = rng.permuted(numpy.tile([0, 1, 2], (6000, 1)), axis=1).get()
    assert_counts_fit(numpy.unique(lines, axis=0, return_counts=True)[1], [1 / 6] * 6)
    array, items = np.arange(50), list("abcdefgh")
    rng.shuffle(array)
    rng.shuffle(items)
    assert array.tolist() != sorted(array.tolist()) == list(range(50))
    assert items != sorted(items) == list("abcdefgh")


def test_a_small_choice_from_a_huge_range_has_no_repeats():
    picks = np.random.default_rng(8).choice(10**15, (4, 25), replace=False).get()
    assert len(set(picks.flat)) == 100
    assert stats.kstest(picks.ravel() / 1e15, "uniform").pvalue > UNLIKELY


@wide
def test_choices_follow_their_chances():
    rng, chances = np.random.default_rng(9), [0.5, 0, 0.125, 0.375]
    counts = numpy.bincount(rng.choice(4, COUNT, p=chances).get(), minlength=4)
    assert counts[1] == 0
    assert_counts_fit(counts[[0, 2, 3]], [0.5, 0.125, 0.375])
    orders = numpy.array([rng.choice(4, 3, False, chances).get() for _ in range(300)])
    assert (numpy.sort(orders) == [0, 2, 3]).all()
    assert_counts_fit(numpy.bincount(orders[:, 0])[[0, 2, 3]], [0.5, 0.125, 0.375])
    assert rng.choice(np.eye(3), (2, 5), axis=1).shape == (3, 2, 5)
    assert int(rng.choice([7, 7])) == 7
    for wrong in ([0.5, 0.4, 0, 0], [1.5, -0.5, 0, 0]):
        with pytest.raises(ValueError, match="chance"):
            rng.choice(4, p=wrong)
    with pytest.raises(ValueError, match="only 3"):
        rng.choice(4, 4, False, chances)


@wide
def test_parameters_may_differ_from_element_to_element():
    rng = np.random.default_rng(10)
    for law, parameters, references in [
        ("normal", ([0, 9], [1, 3]), [stats.norm(), stats.norm(9, 3)]),
        ("uniform", (1, [2, 9]), [stats.uniform(1, 1), stats.uniform(1, 8)]),
        ("beta", ([1, 4], 2), [stats.beta(1, 2), stats.beta(4, 2)]),
    ]:
        columns = getattr(rng, law)(*parameters, size=(COUNT, 2)).get().T
        for column, reference in zip(columns, references, strict=True):
            assert stats.kstest(column, reference.cdf).pvalue > UNLIKELY
    assert rng.binomial([5, 9], [[0], [1]]).tolist() == [[0, 0], [5, 9]]
    dice = rng.integers([1, 250], [6, 255], (COUNT, 2), "u1", endpoint=True).get() - [1, 250]
    assert_counts_fit(numpy.bincount(dice.ravel()), [1 / 6] * 6)
    assert set(rng.integers(2, size=99, dtype=bool).tolist()) == {False, True}
    for call in (lambda: rng.gamma([1, -1]), lambda: rng.integers([1, 5], 5)):
        with pytest.raises(ValueError, match="must"):
            call()
    out = np.empty(5, "f4")
    assert rng.standard_gamma(3, dtype="f4", out=out) is out
    assert (out.get() > 0).all()


@wide
def test_vectors_follow_their_laws():
    rng, chances = np.random.default_rng(11), [0.1, 0.2, 0.3, 0.4, 0]
    counts = rng.multinomial(12, chances, COUNT).get()
    assert (counts.sum(1) == 12).all()
    assert not counts[:, 4].any()
    assert_counts_fit(counts.sum(0)[:4], chances[:4])
    numpy.testing.assert_allclose(numpy.cov(counts.T), stats.multinomial.cov(12, chances), 0, 0.1)
    assert rng.multinomial([3, 5], [[0, 0], [1, 0]]).tolist() == [[0, 3], [5, 0]]
    taken = rng.multivariate_hypergeometric([5, 10, 25], 30, COUNT).get()
    expected = stats.multivariate_hypergeom([5, 10, 25], 30)
    numpy.testing.assert_allclose(taken.mean(0), expected.mean(), atol=0.04)
    numpy.testing.assert_allclose(numpy.cov(taken.T), expected.cov(), atol=0.08)
    shares = rng.dirichlet([0.5, 2, 3], COUNT).get()
    assert stats.kstest(shares[:, 1], stats.beta(2, 3.5).cdf).pvalue > UNLIKELY
    numpy.testing.assert_allclose(rng.dirichlet([1e-4] * 3, 99).get().sum(1), 1, 1e-6)
    for method in ("svd", "eigh", "cholesky"):
        points = rng.multivariate_normal([1, 2], [[2, 1], [1, 1]], COUNT, method=method).get()
        numpy.testing.assert_allclose(points.mean(0), [1, 2], atol=0.04)
        numpy.testing.assert_allclose(numpy.cov(points.T), [[2, 1], [1, 1]], atol=0.08)
    with pytest.raises(ValueError, match="no covariance"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")
