"""Private functions and methods of PyOpenCL that its dependants use."""

import clkeep
from clkeep._native import CommandQueue, Context, Device, Event, MemoryObjectHolder, Platform
from clkeep._opencl.image import Image, Sizes
from clkeep._opencl.options import HEADERS
from clkeep._opencl.transfer import WaitList, enqueue_copy


def _enqueue_copy_image(
    queue: CommandQueue,
    src: Image,
    dest: Image,
    src_origin: Sizes,
    dest_origin: Sizes,
    region: Sizes,
    wait_for: WaitList = None,
) -> Event:
    origins = {"src_origin": src_origin, "dest_origin": dest_origin}
    return enqueue_copy(queue, dest, src, region=region, wait_for=wait_for, **origins)


def _enqueue_copy_image_to_buffer(
    queue: CommandQueue,
    src: Image,
    dest: MemoryObjectHolder,
    origin: Sizes,
    region: Sizes,
    offset: int,
    wait_for: WaitList = None,
) -> Event:
    return enqueue_copy(
        queue, dest, src, origin=origin, region=region, offset=offset, wait_for=wait_for
    )


def _opencl_version(self: Platform | Device | Context | CommandQueue) -> tuple[int, int]:
    """The major and minor version. A queue has its device's, and a context its platform's."""
    if isinstance(self, Context):
        text = self.devices[0].platform.version
    else:
        text = (self.device if isinstance(self, CommandQueue) else self).version
    major, minor = text.split()[1].split(".")[:2]  # "OpenCL <major>.<minor> <anything>"
    return int(major), int(minor)


def install() -> None:
    """Add the names to the package and its classes."""
    for cls in Platform, Device, Context, CommandQueue:
        cls._get_cl_version = _opencl_version  # type: ignore[union-attr]
    vars(clkeep).update(
        _PYPY=False,
        _csc=clkeep.create_some_context,
        _enqueue_copy_image=_enqueue_copy_image,
        _enqueue_copy_image_to_buffer=_enqueue_copy_image_to_buffer,
        _find_pyopencl_include_path=lambda: str(HEADERS),
    )
