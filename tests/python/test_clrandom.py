import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clkeep import cltypes
from clkeep.array import zeros
from clkeep.clrandom import PhiloxGenerator, ThreefryGenerator, rand
from clkeep.elementwise import ElementwiseKernel

# Known answers published with Random123 by D. E. Shaw Research, for a counter and key that are
# all zeros or the leading hexadecimal digits of pi.
PI = (
    "243f6a8885a308d313198a2e03707344a4093822299f31d0082efa98ec4e6c89"
    "452821e638d01377be5466cf34e90c6c"
)
KNOWN_ANSWERS = [
    ("philox2x32", "0", "ff1dae59 6cd10df2"),
    ("philox2x32", PI, "dd7ce038 f62a4c12"),
    ("philox4x32", "0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("philox4x32", PI, "d16cfe09 94fdcceb 5001e420 24126ea1"),
    ("philox2x64", "0", "ca00a0459843d731 66c24222c9a845b5"),
    ("philox2x64", PI, "0a5e742c2997341c b0f883d38000de5d"),
    ("philox4x64", "0", "16554d9eca36314c db20fe9d672d0fdc d7e772cee186176b 7e68b68aec7ba23b"),
    ("philox4x64", PI, "a528f45403e61d95 38c72dbd566e9788 a5a1610e72fd18b5 57bd43b5e52b7fe6"),
    ("threefry2x32", "0", "6b200159 99ba4efe"),
    ("threefry2x32", PI, "c4923a9c 483df7a0"),
    ("threefry4x32", "0", "9c6ca96a e17eae66 fc10ecd4 5256a7d8"),
    ("threefry4x32", PI, "59cd1dbb b8879579 86b5d00c ac8b6d84"),
    ("threefry2x64", "0", "c2b6e3a8c2c69865 6f81ed42f350084d"),
    ("threefry2x64", PI, "263c7d30bb0f0af1 56be8361d3311526"),
    ("threefry4x64", "0", "09218ebde6c85537 55941f5266d86105 4bd25e16282434dc ee29ec846bd2e40b"),
]


def words(text):
    return [int(word, 16) for word in text.split()]


def test_headers_give_the_known_answers(queue):
    statements, expected = [], []
    for name, digits, answer in KNOWN_ANSWERS:
        width, size = len(answer.split()), len(answer.split()[0])
        given = [f"0x{digits[k * size : (k + 1) * size] or 0}" for k in range(2 * width)]
        key = given[width:][: width // 2 if name.startswith("philox") else width]
        statements.append(f"""{{
            {name}_ctr_t counter = {{{{{", ".join(given[:width])}}}}};
            {name}_key_t key = {{{{{", ".join(key)}}}}};
            counter = {name}(counter, key);
            for (int k = 0; k < {width}; ++k) out[{len(expected)} + k] = counter.v[k];
        }}""")
        expected += words(answer)
    headers = "".join(f"#include <pyopencl-random123/{n}.cl>\n" for n in ("philox", "threefry"))
    kernel = ElementwiseKernel(queue.context, "ulong *out", "".join(statements), preamble=headers)
    out = zeros(queue, len(expected), np.uint64)
    kernel(out, range=range(1))
    assert out.get().tolist() == expected


@pytest.mark.parametrize(("generator", "row"), [(PhiloxGenerator, 2), (ThreefryGenerator, 10)])
def test_generators_start_with_the_known_answers(queue, generator, row):
    stream = generator(queue.context, [0] * (generator.key_length - 1), [0] * 4)
    drawn = stream.uniform(queue, 4, np.uint32, b=2**32)
    assert drawn.get().tolist() == words(KNOWN_ANSWERS[row][2])


def test_a_seed_repeats_and_a_stream_does_not(queue):
    first, second = (PhiloxGenerator(queue.context, seed=7) for _ in range(2))
    drawn = [stream.uniform(queue, 999, np.float32).get() for stream in (first, second, first)]
    assert_array_equal(drawn[0], drawn[1])
    assert len(np.unique(np.r_[drawn[0], drawn[2]])) > 1990


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint64])
def test_integers_fill_their_range_evenly(queue, dtype):
    stream, limits = PhiloxGenerator(queue.context, seed=1), np.iinfo(dtype)
    span = limits.max - limits.min + 1
    for a, b in [(limits.min, limits.max + 1), (limits.max + 1 - span // 4 * 3, limits.max + 1)]:
        offsets = stream.uniform(queue, 12001, dtype, a=a, b=b).get().astype(object) - a
        assert offsets.min() >= 0
        for classes in (offsets * 3 // (b - a), offsets % 3):
            assert np.bincount(classes.astype(int)) == pytest.approx([4000] * 3, rel=0.06)
    assert set(stream.uniform(queue, 200, dtype, a=3, b=6).get()) == {3, 4, 5}


def test_floats_stay_below_the_upper_bound(queue):
    assert set(rand(queue, 500, np.float32, a=2**24, b=2**24 + 4).get()) == {2**24, 2**24 + 2}
    widest = rand(queue, 500, np.float32, a=-3e38, b=3e38).get()
    assert -3e38 <= widest.min() < -2e38 < 2e38 < widest.max() < 3e38


def test_normal_numbers_in_vectors(queue):
    drawn = PhiloxGenerator(queue.context, seed=2).normal(
        queue, 9999, cltypes.float4, mu=5, sigma=2
    )
    columns = drawn.get().view(np.float32).reshape(-1, 4).T
    assert columns.mean(axis=1) == pytest.approx([5] * 4, abs=0.1)
    assert np.cov(columns) == pytest.approx(4 * np.eye(4), abs=0.2)
    assert np.mean(abs(columns - 5) < 2) == pytest.approx(0.6827, abs=0.01)


def test_complex_numbers_are_drawn_part_by_part(queue):
    parts = PhiloxGenerator(queue.context, seed=2).normal(queue, 10, np.float32)
    drawn = PhiloxGenerator(queue.context, seed=2).normal(queue, 5, np.complex64)
    assert_array_equal(drawn.get().view(np.float32), parts.get())


@pytest.mark.parametrize("part", [slice(1, 8), slice(1, None, 3), slice(4, 4)])
def test_only_the_view_is_filled(queue, part):
    array, expected = zeros(queue, 12, np.float32), np.zeros(12, bool)
    PhiloxGenerator(queue.context).fill_uniform(array[part], 1, 2)
    expected[part] = True
    assert_array_equal(array.get() >= 1, expected)


def test_impossible_requests(queue):
    for a, b in [(0, 129), (5, 5), (-129, 0)]:
        with pytest.raises(ValueError, match="not a range of int8"):
            rand(queue, 1, np.int8, a=a, b=b)
    with pytest.raises(ValueError, match="finite"):
        rand(queue, 1, np.float32, b=np.inf)
    with pytest.raises(TypeError, match="cannot be of type int32"):
        PhiloxGenerator(queue.context).normal(queue, 1, np.int32)
    with pytest.raises(ValueError, match="counter must be 4 integers"):
        PhiloxGenerator(queue.context, counter=[0])


@pytest.mark.parametrize("kind", [PhiloxGenerator, ThreefryGenerator])
def test_copies_and_pickles_go_on_with_the_same_numbers(ctx, queue, run_python, kind):
    generator = kind(ctx, seed=5)
    generator.uniform(queue, 9, np.float32)
    stored = pickle.dumps(generator)
    twins = [copy.copy(generator), copy.deepcopy(generator), pickle.loads(stored)]
    expected = generator.uniform(queue, 5, np.float32).tolist()
    for twin in twins:
        assert twin.context == ctx
        assert twin.uniform(queue, 5, np.float32).tolist() == expected
    done = run_python(f"""
        import pickle, clkeep
        twin = pickle.loads({stored!r})
        print(twin.uniform(clkeep.CommandQueue(twin.context), 5, "f4").tolist())
    """)
    assert done.stdout == f"{expected}\n", done.stderr
