"""OpenCL's constants, grouped in classes by what they are for. The values are Khronos's."""

from clkeep._opencl.constants._commands import *
from clkeep._opencl.constants._devices import *
from clkeep._opencl.constants._memory import *
from clkeep._opencl.constants._programs import *
