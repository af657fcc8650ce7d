import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clkeep.algorithm import (
    KeyValueSorter,
    ListOfListsBuilder,
    RadixSort,
    copy_if,
    partition,
    remove_if,
    unique,
)
from clkeep.array import to_device
from clkeep.bitonic_sort import BitonicSort
from clkeep.tools import get_or_register_dtype


def numbers(shape, low=-50, high=50):
    return np.random.default_rng(0).integers(low, high, shape, np.int32)


def filled(out, count, _event=None):
    return out.get()[: int(count.get())]


@pytest.mark.parametrize("size", [0, 1, 4000])
def test_partition_and_remove_if(queue, size):
    host = numbers(2 * size)[::2]
    array = to_device(queue, numbers(2 * size))[::2]
    limits = [("low", np.int32(-10)), ("high", to_device(queue, np.int32([20])))]
    inside = (host > -10) & (host < 20)
    chosen, rest, count, _ = partition(array, "ary[i] > low && ary[i] < *high", limits)
    assert_array_equal(filled(chosen, count), host[inside])
    assert_array_equal(rest.get()[: size - inside.sum()], host[~inside])
    outside = remove_if(array, "ary[i] > low && ary[i] < *high", limits)
    assert_array_equal(filled(*outside), host[~inside])


def test_unique_on_structs_with_an_argument(queue):
    dtype = get_or_register_dtype("sample", [("time", np.int32), ("level", np.float32)])
    host = np.array([(1, 0.0), (2, 0.1), (3, 1.0), (4, 1.1), (5, 0.0)], dtype)
    result = unique(to_device(queue, host), "fabs(a.level - b.level) < e", [("e", np.float32(0.5))])
    assert filled(*result)["time"].tolist() == [1, 3, 5]


def test_extra_arguments_need_a_size(queue):
    with pytest.raises(TypeError, match="'limit' must be a device array or a NumPy scalar"):
        copy_if(to_device(queue, numbers(3)), "ary[i] > limit", [("limit", 3)])


@pytest.mark.parametrize("size", [0, 3000])
def test_radix_sort_is_stable_and_signed(queue, size):
    keys, payload = numbers(size), np.arange(size, dtype=np.int32)
    arguments = "int *payload, int sign, int *keys"
    sort = RadixSort(
        queue.context, arguments, "sign * keys[i]", ["keys", "payload"], key_dtype=np.int32
    )
    arrays = to_device(queue, payload), -1, to_device(queue, keys)
    (sorted_keys, order), _ = sort(*arrays)
    assert_array_equal(order.get(), np.argsort(-keys, kind="stable"))
    assert_array_equal(sorted_keys.get(), np.sort(keys)[::-1])
    (_, order), _ = sort(*arrays, key_bits=4)
    assert_array_equal(order.get(), np.argsort(-keys & 15, kind="stable"))


def test_key_value_sorter_has_empty_groups(queue):
    keys, values = np.int32([3, 1, 3, 1, 1]), np.int32([10, 11, 12, 13, 14])
    sorter = KeyValueSorter(queue.context)
    starts, lists, _ = sorter(queue, to_device(queue, keys), to_device(queue, values), 5, np.int32)
    assert starts.get().tolist() == [0, 0, 3, 3, 5, 5]
    assert lists.get().tolist() == [11, 13, 14, 10, 12]


@pytest.mark.parametrize(("axis", "order"), [(0, "C"), (1, "F"), (-1, "C")])
def test_bitonic_sort_along_any_axis_of_any_length(queue, axis, order):
    host, tags = numbers((3, 10, 4)), np.arange(120, dtype=np.int32).reshape(3, 10, 4)
    array, idx = to_device(queue, np.asarray(host, order=order)), to_device(queue, tags)
    result, _ = BitonicSort(queue.context)(array, idx, axis=axis)
    assert result is array
    assert_array_equal(array.get(), np.sort(host, axis))
    assert_array_equal(idx.get(), np.take_along_axis(tags, host.argsort(axis, "stable"), axis))


GENERATE = """
void emit(LIST_ARG_DECL int value) { APPEND_ids(value); APPEND_halves(value / 2.0f); }

void generate(LIST_ARG_DECL USER_ARG_DECL index_type i)
{
    for (int k = 0; k < lengths[i]; ++k)
        emit(LIST_ARGS 10 * i + k);
    if (with_odd && i % 2)
        APPEND_odd(i);
}
"""


def test_list_builder(queue):
    builder = ListOfListsBuilder(
        queue.context,
        [("ids", np.int32), ("halves", np.float32), ("odd", np.int32)],
        GENERATE,
        "int *lengths, int with_odd",
        count_sharing={"halves": "ids"},
        eliminate_empty_output_lists=["odd"],
    )
    lengths = to_device(queue, np.int32([9, 2, 0, 1, 0]))[1:]
    lists, _ = builder(queue, 4, lengths, 1)
    assert (lists["ids"].count, lists["ids"].lists.get().tolist()) == (3, [0, 1, 20])
    assert lists["halves"].starts.get().tolist() == [0, 2, 2, 3, 3]
    assert lists["halves"].lists.get().tolist() == [0, 0.5, 10]
    odd = lists["odd"]
    assert (odd.num_nonempty_lists, odd.nonempty_indices.get().tolist()) == (2, [1, 3])
    assert odd.starts.get().tolist() == [0, 1, 2]
    assert odd.compressed_indices.get().tolist() == [0, 0, 1, 1, 2]

    lists, _ = builder(queue, 0, lengths, 0)
    assert [(each.count, each.starts.get().tolist()) for each in lists.values()] == [(0, [0])] * 3
    lists, _ = builder(queue, 4, lengths, 0, omit_lists=["odd"])
    assert list(lists) == ["ids", "halves"]
    with pytest.raises(OverflowError, match="too many"):
        builder(queue, 2, to_device(queue, np.int32([2**30, 2**30])), 0)
    with pytest.raises(ValueError, match="shares its counts"):
        builder(queue, 4, lengths, 0, omit_lists=["ids"])
