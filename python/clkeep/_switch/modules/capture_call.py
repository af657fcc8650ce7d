"""The function behind `Kernel.capture_call`."""

from clkeep._opencl.capture import capture_kernel_call

__all__ = ["capture_kernel_call"]
