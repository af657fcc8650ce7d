"""Turns into clkeep on import, in the child processes of a program that runs on clkeep."""

import sys

import clkeep

del sys.modules[__name__]
clkeep.install_as_pyopencl()
