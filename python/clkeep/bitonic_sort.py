"""Sorting along one axis in place, with PyOpenCL's `BitonicSort` interface."""

from typing import TypeVar

from numpy.lib.array_utils import normalize_axis_index

import clkeep as cl
from clkeep._builders.common import queue_for
from clkeep._native import ArrayBase, array_assign, sort_by_keys
from clkeep.typing import WaitList

__all__ = ["BitonicSort"]

_A = TypeVar("_A", bound=ArrayBase)


class BitonicSort:
    """Sorts in place with the array engine's sort, which is stable and takes any length."""

    def __init__(self, context: cl.Context) -> None:
        self.context = context

    def __call__(
        self,
        arr: _A,
        idx: ArrayBase | None = None,
        queue: cl.CommandQueue | None = None,
        wait_for: WaitList = None,
        axis: int = 0,
    ) -> tuple[_A, cl.Event]:
        """Sort *arr* along *axis*, move the elements of *idx* alike, and return `(arr, event)`."""
        queue = queue_for("BitonicSort", queue, [arr])
        axis = normalize_axis_index(axis, arr.ndim)
        if idx is not None and idx.shape != arr.shape:
            raise ValueError(f"idx must have the shape of arr, {arr.shape}, not {idx.shape}")
        arrays: list[ArrayBase] = [arr] if idx is None else [arr, idx]
        results = sort_by_keys(arrays, arr, axis, queue, None, wait_for)
        for array, result in zip(arrays, results, strict=True):
            array_assign(array, ..., result, queue)
        return arr, cl.enqueue_marker(queue)
