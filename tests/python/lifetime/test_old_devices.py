"""A device below OpenCL 1.2 is listed, but never chosen, and refused by name."""

import os

import pytest

import clkeep as cl
from clkeep.audit._info_command import _info

from .harness import isolated, steer


@pytest.fixture(autouse=True)
def two_devices_on_pocl(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    monkeypatch.delenv("CLKEEP_DEVICE", raising=False)


@isolated
def test_an_old_gpu_is_passed_over_and_refused():
    steer("old")
    old, *others = (device for each in cl.get_platforms() for device in each.get_devices())
    assert (old.type, old.version) == (cl.device_type.GPU, "OpenCL 1.1 (posed)")

    def refuses(call):
        with pytest.raises(cl.Error, match=r"OpenCL 1\.2 is needed.* has 1\.1") as caught:
            call()
        assert old.name in str(caught.value)

    refuses(lambda: cl.Context([old]))
    for choose in (cl.Context, cl.create_some_context, lambda: cl.create_some_context(answers=[])):
        if others:
            assert old not in choose().devices
        else:
            refuses(choose)
    if others:
        assert old not in cl.Context(dev_type=cl.device_type.ALL).devices
        _info(None)
    os.environ["CLKEEP_DEVICE"] = "0"
    refuses(cl.create_some_context)
