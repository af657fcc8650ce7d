"""The class of elementwise functions, with their keywords and methods."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clkeep import _native
from clkeep._native import elementwise
from clkeep.array_api._array import Array
from clkeep.array_api._device import Device
from clkeep.array_api._protocols import takes_over_ufuncs
from clkeep.numpy import _reductions
from clkeep.numpy._convert import (
    NUMBERS,
    ArrayLike,
    as_indices,
    as_mask,
    asarray,
    beside,
    cast,
    check_cast,
    common_dtype,
    deliver,
    home,
    mixed,
    operands,
    writable,
)

__all__ = ["ufunc"]


def _kind_of(value: Any) -> Any:
    """What decides how `value` promotes: its dtype, or its class if it has no width."""
    if type(value) in (int, float, complex):
        return type(value)
    return np.dtype(bool) if type(value) is bool else value.dtype


@functools.lru_cache(maxsize=4096)
def _loop(host: np.ufunc, kinds: Any, signature: Any, casting: Any) -> tuple[np.dtype[Any], ...]:
    """The types that NumPy converts operands of these kinds to, and then those of the results."""
    forced = {} if signature is None else {"signature": signature}
    return host.resolve_dtypes((*kinds, *(None,) * host.nout), casting=casting, **forced)


def _converted(value: Any, dtype: np.dtype[Any]) -> Any:
    if type(value) is not Array:
        return dtype.type(value)
    return value if value.dtype is dtype else cast(value, dtype)


class ufunc:
    """An elementwise function, like NumPy's of the same name.

    `work` is the engine's operation, by default `name`, or a function of operands that already
    have NumPy's types for it. With `promotes`, the engine finds those types by itself.
    """

    __module__ = "clkeep.numpy"

    def __init__(
        self, name: str, work: str | Callable[..., Any] | None = None, *, promotes: bool = False
    ) -> None:
        # Before 2.2 NumPy lacks `matvec` and `vecmat`, which have the types of `matmul`.
        self._host: np.ufunc = getattr(np, name, np.matmul)
        self._work, self._promotes = work or name, promotes
        self._operation_name = self._work if isinstance(self._work, str) else None
        self.__name__ = self.__qualname__ = name
        self.__doc__ = f"NumPy's `{name}` on the device."
        self.nin: int = self._host.nin
        self.nout: int = self._host.nout
        self.nargs: int = self._host.nargs
        self.identity: Any = self._host.identity
        self.signature: str | None = self._host.signature

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: ArrayLike, **options: Any) -> Any:
        """Apply it, with NumPy's `out`, `where`, `dtype`, `signature`, `casting` and `order`."""
        if self._operation_name and not options and len(args) == self.nin:
            first, last = type(args[0]), type(args[-1])
            is_ready = (first is Array and (last is Array or last in NUMBERS)) or (
                last is Array and first in NUMBERS
            )
            # The commonest calls. A function of one float keeps its type.
            if is_ready and (self._promotes or (self.nin == 1 and args[0].dtype.kind == "f")):
                return elementwise(self._operation_name, *args)
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(f"{self.__name__} takes {self.nin} operands, not {len(args)}")
        if outs := args[self.nin :]:
            if "out" in options:
                raise TypeError("out is given both by position and by name")
            args, options["out"] = args[: self.nin], outs + (None,) * (self.nargs - len(args))
        for value in args:
            if type(value) is not Array and takes_over_ufuncs(value, Array):
                return self._host(*args, **options)
        if options:
            return self._call_with(args, **options)
        inputs = mixed(*args)
        if Array not in map(type, inputs):
            return self._of_numbers(inputs)
        return self._compute(inputs)

    def _of_numbers(self, numbers: Sequence[Any]) -> Any:
        """Plain numbers give one of NumPy's, which costs no launch and no wait."""
        with np.errstate(all="ignore"):
            found, device = map(np.asarray, _each(self._host(*numbers))), home()
            results = [each.astype(device._narrowed(each.dtype))[()] for each in found]
        return results[0] if self.nout == 1 else tuple(results)

    def _compute(
        self, inputs: Sequence[Any], signature: Any = None, casting: str = "same_kind"
    ) -> Any:
        if not self._promotes or signature is not None or casting not in ("same_kind", "unsafe"):
            loop = _loop(self._host, tuple(map(_kind_of, inputs)), signature, casting)
            inputs = list(map(_converted, inputs, loop))
        work = self._work
        return elementwise(work, *inputs) if isinstance(work, str) else work(*inputs)

    def _call_with(
        self,
        args: Sequence[ArrayLike],
        *,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike | None = None,
        signature: Any = None,
        casting: str = "same_kind",
        order: str | None = "K",
        subok: bool = True,
    ) -> Any:
        outs = (None,) * self.nout if out is None or out is ... else _each(out)
        if len(outs) != self.nout:
            raise ValueError(f"{self.__name__} has {self.nout} results, and out has {len(outs)}")
        given = [writable(each, "out") for each in outs if each is not None]
        are_arrays = all(type(value) is Array for value in args)
        inputs = args if are_arrays else _on(home(args, given, where), args)
        if dtype is not None:
            if signature is not None:
                raise TypeError("dtype and signature cannot both be given")
            signature = (None,) * self.nin + (home(inputs)._dtype(dtype),) * self.nout
        is_plain = where is True and signature is None and casting == "same_kind"
        if given and is_plain and self._promotes and self._operation_name:
            return elementwise(self._operation_name, *inputs, out=given[0])
        results = _each(self._compute(inputs, signature, casting))
        placed = [
            _place(result, target, where, casting, order)
            for result, target in zip(results, outs, strict=True)
        ]
        return placed[0] if self.nout == 1 else tuple(placed)

    def _operation(self, method: str, nin: int = 2) -> str:
        """The engine's operation, for a method that merges or changes elements with it."""
        if self.nin != nin or self.nout != 1 or self.signature:
            raise ValueError(f"{method} needs a function of two elements with one result")
        if self._operation_name is None:
            raise TypeError(f"{self.__name__}.{method} is not on the device: use asnumpy")
        return self._operation_name

    def _merged(self, method: str, a: Array, axis: Any, dtype: Any, out: Any) -> Array:
        """`a` in the type that NumPy merges it in. Asking NumPy checks `axis` too."""
        if dtype is not None:
            dtype = a.device._dtype(dtype)
        sample = np.ones((1,) * a.ndim, _reductions.widened_for(a, _each(out)[0]) or a.dtype)
        with np.errstate(all="ignore"):
            return cast(a, getattr(self._host, method)(sample, axis=axis, dtype=dtype).dtype)

    def reduce(
        self,
        array: ArrayLike,
        axis: Any = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: ArrayLike = True,
    ) -> Array:
        """Merge the elements along `axis` from left to right."""
        op, a = self._operation("reduce"), asarray(array)
        if op not in _reductions.BY_OPERATION or op.startswith("logical"):
            a, dtype = self._merged("reduce", a, axis, dtype, out), None
        if initial is None and self.identity is not None and op not in _reductions.BY_OPERATION:
            initial = np.asarray(self.identity).astype(a.dtype)[()]
        return _reductions.reduced(op, a, axis, dtype, out, keepdims, initial, where)

    def accumulate(
        self,
        array: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Every running total of `reduce`."""
        op = self._operation("accumulate")
        a = self._merged("accumulate", asarray(array), axis, dtype, out)
        if op in ("add", "multiply"):
            totals = _native.cumulative(_reductions.BY_OPERATION[op], a, axis or 0, a.dtype)
        else:
            totals = _native.accumulate(op, a, axis or 0)
        return deliver(totals, out, "unsafe")

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """`reduce` from each of `indices` up to the next, or to the end."""
        op = self._operation("reduceat")
        a = self._merged(
            "accumulate", asarray(array, device=home(array, indices)), axis, dtype, out
        )
        return deliver(_native.fold_runs(op, a, as_indices(indices, a.device), axis), out, "unsafe")

    def outer(self, A: ArrayLike, B: ArrayLike, /, **options: Any) -> Any:
        """Apply it to each element of `A` with each of `B`."""
        if self.nin != 2 or self.signature:
            raise ValueError("outer needs a function of two elements")
        left, right = operands(A, B)
        return self(left[(..., *(None,) * right.ndim)], right, **options)

    def at(self, a: Array, indices: Any, b: ArrayLike = None, /) -> None:
        """Apply it in place to `a[indices]`, once for each time that an element is picked."""
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{self.__name__}.at takes {'no' if self.nin == 1 else 'some'} values")
        op, a = self._operation("at", self.nin), writable(a, "the first operand of at")
        if b is not None:
            kinds = a.dtype, _kind_of(b := b if type(b) in NUMBERS else beside(a, b))
            b = beside(a, b, a.device._narrowed(_loop(self._host, kinds, None, "unsafe")[1]))
        _native.apply_at(op, a, indices, b)


def _on(device: Device, args: Sequence[ArrayLike]) -> Sequence[Any]:
    """`args` as numbers and arrays, with at least one array."""
    with device:
        inputs = mixed(*args)
        if Array in map(type, inputs):
            return inputs
        return (asarray(inputs[0], common_dtype(*inputs)), *inputs[1:])


def _each(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _place(
    result: Array, out: Array | None, where: ArrayLike, casting: str, order: str | None
) -> Array:
    """One result of a call, in `out` if that is given. It is zero where `where` leaves it open."""
    if out is None:
        if where is not True:
            result = elementwise("where", as_mask(where, result), result, False)
        return asarray(result, order=order)
    result = _native.array_broadcast(result, out.shape)
    if where is True:
        return deliver(result, out, casting)
    check_cast(result.dtype, out.dtype, casting)
    mask = as_mask(where, out)
    return deliver(elementwise("where", mask, cast(result, out.dtype), out), out)
