"""Type and layout helpers, under the names by which PyOpenCL's dependants import them."""

from clkeep._switch.modules.compyte import array, dtypes

__all__ = ["array", "dtypes"]
