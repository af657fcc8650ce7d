"""Modules that exist only under the name `pyopencl`: each `X` here is `pyopencl.X`."""
