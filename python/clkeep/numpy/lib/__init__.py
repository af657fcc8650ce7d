"""The part of `numpy.lib` that works on device arrays."""

from clkeep.numpy.lib import stride_tricks

__all__ = ["stride_tricks"]
