"""A pytest plugin for `make compat`: PyOpenCL's tests that clkeep does not pass, by choice.

docs/migrating.md has the same list.
"""

import pytest

STRIDED = "it demands that an operation on a strided view fails, and clkeep computes it"
REASONS = {
    "test_assign_different_strides": STRIDED,
    "test_slice_copy": STRIDED,
    "test_view_and_strides": STRIDED,
    "test_that_python_args_fail": "clkeep converts a Python number to the parameter's type",
    "test_mempool_32bit_issues": "it needs a pool that PyOpenCL has only for this test",
    "test_xdg_cache_home": "it looks for a cache folder named pyopencl",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := REASONS.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
