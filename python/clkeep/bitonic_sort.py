"""Sorting along one axis in place, with PyOpenCL's `BitonicSort` interface."""

from numpy.lib.array_utils import normalize_axis_index

import clkeep as cl
from clkeep._builders.common import queue_for
from clkeep.algorithm._sort import permuted
from clkeep.array import Array, argsort
from clkeep.typing import WaitList

__all__ = ["BitonicSort"]


class BitonicSort:
    """Sorts in place with the array engine's sort, which is stable and takes any length."""

    def __init__(self, context: cl.Context) -> None:
        self.context = context

    def __call__(
        self,
        arr: Array,
        idx: Array | None = None,
        queue: cl.CommandQueue | None = None,
        wait_for: WaitList = None,
        axis: int = 0,
    ) -> tuple[Array, cl.Event]:
        """Sort *arr* along *axis*, move the elements of *idx* alike, and return `(arr, event)`."""
        queue = queue_for("BitonicSort", queue, [arr])
        axis = normalize_axis_index(axis, arr.ndim)
        if idx is not None and idx.shape != arr.shape:
            raise ValueError(f"idx must have the shape of arr, {arr.shape}, not {idx.shape}")
        if wait_for := list(wait_for or ()):
            cl.enqueue_barrier(queue, wait_for=wait_for)
        order = argsort(arr.with_queue(queue), axis=axis)
        for array in [arr] if idx is None else [arr, idx]:
            array.setitem(..., permuted(queue, array, order, axis), queue=queue)
        return arr, cl.enqueue_marker(queue)
