"""Arrays as sets, partitions, and sorting by several keys."""

from __future__ import annotations

from typing import Any

from clkeep import _native
from clkeep.array_api._array import Array
from clkeep.array_api._searching import UniqueAll, UniqueCounts, UniqueInverse
from clkeep.numpy._convert import ArrayLike, asarray, extents, one_axis, operands

__all__ = [
    "argpartition", "intersect1d", "isin", "lexsort", "partition", "setdiff1d", "setxor1d",
    "union1d", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or entries along `axis`, always in ascending order.

    If asked for, where each first occurs, the indices that rebuild `ar`, and the counts follow.
    """
    a, wanted = asarray(ar), (True, return_index, return_inverse, return_counts)
    if axis is not None and (one_axis(a, axis) or a.ndim > 1):
        found = _native.unique_along(a, axis)
    elif return_index or return_inverse:
        found = _native.unique_all(a, bool(equal_nan))
    elif return_counts:
        return tuple(_native.unique_counts(a, bool(equal_nan)))
    else:
        return _native.unique_values(a, bool(equal_nan))
    results = tuple(each for each, is_wanted in zip(found, wanted, strict=True) if is_wanted)
    return results if len(results) > 1 else results[0]


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements. Each NaN is distinct."""
    return _native.unique_values(asarray(x))


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """`unique_values`, where each first occurs, the indices that rebuild `x`, and the counts."""
    return UniqueAll(*_native.unique_all(asarray(x)))


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """`unique_values`, and how often each occurs."""
    return UniqueCounts(*_native.unique_counts(asarray(x)))


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """`unique_values`, and the indices into them that rebuild `x`."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each of `element` equals one of `test_elements`, or with `invert` none.

    Each `kind` has the same answer, which is found by sorting.
    """
    element, members = operands(element, test_elements)
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', not {kind!r}")
    if kind == "table" and {element.dtype.kind, members.dtype.kind} & {"f", "c"}:
        raise ValueError("kind='table' is for integers and bools")
    found = _native.isin(element, members)
    return ~found if invert else found


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that both have, and if asked for, where each array first has them."""
    found = _native.intersection(*operands(ar1, ar2))
    return tuple(found) if return_indices else found[0]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that either has."""
    return _native.combine_sets("union", *operands(ar1, ar2))


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that only `ar1` has. With `assume_unique` they keep their order."""
    ar1, ar2 = operands(ar1, ar2)
    return _native.combine_sets("without", ar1 if assume_unique else unique(ar1), ar2)


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that just one of the two has."""
    return _native.combine_sets("symmetric_difference", *operands(ar1, ar2))


def _places(kth: Any, kind: str, order: None) -> tuple[int, ...]:
    if order is not None:
        raise ValueError("order names the fields of structs, which a device array does not hold")
    if kind != "introselect":
        raise ValueError(f"there is no kind of partition {kind!r}")
    return extents(kth._to_host() if isinstance(kth, Array) else kth)


def partition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy with no greater element before each place `kth`, and no lesser one after it."""
    return _native.partition(asarray(a), _places(kth, kind, order), axis, False)


def argpartition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """The indices that `partition` would pick."""
    return _native.partition(asarray(a), _places(kth, kind, order), axis, True)


def lexsort(keys: ArrayLike, axis: int = -1) -> Array:
    """The indices that sort by the last of `keys`, with ties broken by those before it."""
    each = operands(*keys) if isinstance(keys, list | tuple) else list(asarray(keys))
    return _native.lexsort(each, axis)
