"""NumPy's functions on OpenCL devices: `import clkeep.numpy as np`."""

from clkeep.array_api._array import Array as ndarray
from clkeep.numpy._convert import asarray, asnumpy
