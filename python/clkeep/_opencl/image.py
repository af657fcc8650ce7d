"""Images and pipes."""

from __future__ import annotations

import operator
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from clkeep import _native, cltypes
from clkeep._native import Context, MemoryObject
from clkeep._opencl.constants import (
    channel_order,
    channel_type,
    image_info,
    mem_flags,
    mem_object_type,
    pipe_info,
    status_code,
)
from clkeep._opencl.errors import LogicError
from clkeep._opencl.info import adds_queries

Sizes = Iterable[SupportsIndex]


def _integer_channels(signed: str, unsigned: str, *widths: int) -> dict[np.dtype[Any], int]:
    """The channel types whose names start with `signed` and `unsigned`, by their dtypes."""
    return {
        np.dtype(f"{kind}{bits}"): getattr(channel_type, f"{prefix}_INT{bits}")
        for kind, prefix in [("int", signed), ("uint", unsigned)]
        for bits in widths
    }


DTYPE_TO_CHANNEL_TYPE = _integer_channels("SIGNED", "UNSIGNED", 8, 16, 32) | {
    np.dtype("f2"): channel_type.HALF_FLOAT,
    np.dtype("f4"): channel_type.FLOAT,
}
DTYPE_TO_CHANNEL_TYPE_NORM = _integer_channels("SNORM", "UNORM", 8, 16)

_ORDERS = {1: channel_order.R, 2: channel_order.RG, 3: channel_order.RGB, 4: channel_order.RGBA}
_MODES = {"r": mem_flags.READ_ONLY, "w": mem_flags.WRITE_ONLY, "rw": mem_flags.READ_WRITE}
#: The type of image for a number of axes, and for whether it is an array of images.
_TYPES = {
    (1, False): mem_object_type.IMAGE1D,
    (2, False): mem_object_type.IMAGE2D,
    (3, False): mem_object_type.IMAGE3D,
    (2, True): mem_object_type.IMAGE1D_ARRAY,
    (3, True): mem_object_type.IMAGE2D_ARRAY,
}


def padded(name: str, given: Sizes | None, length: int, filler: int) -> list[int]:
    """An origin, a region or pitches, with `filler` for the axes that are left out."""
    sizes = [] if given is None else [operator.index(size) for size in given]
    if len(sizes) > length or any(size < 0 for size in sizes):
        message = f"{name} takes up to {length} numbers, none negative, not {tuple(sizes)}"
        raise LogicError(message, name, status_code.INVALID_VALUE)
    return sizes + [filler] * (length - len(sizes))


@dataclass(slots=True, unsafe_hash=True, repr=False)
class ImageFormat:
    """What a pixel holds: a `channel_order`, and the `channel_type` of each channel."""

    channel_order: int
    channel_data_type: int

    @property
    def _codes(self) -> tuple[int, int]:
        return self.channel_order, self.channel_data_type

    @property
    def channel_count(self) -> int:
        """The number of channels."""
        return _native.format_sizes(self._codes)[0]

    @property
    def dtype_size(self) -> int:
        """The bytes of one channel."""
        return _native.format_sizes(self._codes)[1]

    @property
    def itemsize(self) -> int:
        """The bytes of one pixel."""
        return _native.format_sizes(self._codes)[2]

    def __repr__(self) -> str:
        order = channel_order.to_string(self.channel_order, "%#x")
        return f"ImageFormat({order}, {channel_type.to_string(self.channel_data_type, '%#x')})"


@dataclass
class ImageDescriptor:
    """The type and size of an image, as OpenCL adds_queries them. `create_image` needs none."""

    image_type: int = 0
    shape: Sequence[int] = ()
    array_size: int = 0
    pitches: Sequence[int] = ()
    buffer: MemoryObject | None = None
    num_mip_levels: int = 0
    num_samples: int = 0

    def _axes(self) -> list[int]:
        for (rank, is_array), image_type in _TYPES.items():
            if image_type == self.image_type:
                return [*self.shape[: rank - is_array], *[self.array_size] * is_array]
        return list(self.shape[:1])


@adds_queries(
    None,
    image_info,
    "get_image_info",
    "_image_info",
    ImageFormat=lambda raw: ImageFormat(*struct.unpack("II", raw)),
)
class Image(_native._Opaque):
    """Pixels in one to three dimensions. It takes the arguments of `create_image`."""

    format: ImageFormat
    element_size: int
    row_pitch: int
    slice_pitch: int
    width: int
    height: int
    depth: int
    array_size: int
    buffer: MemoryObject | None
    num_mip_levels: int
    num_samples: int

    if TYPE_CHECKING:

        def get_image_info(self, param: int) -> Any: ...

    def __init__(
        self,
        context: Context,
        flags: int,
        format: ImageFormat,
        shape: Sizes | None = None,
        pitches: Sizes | None = None,
        hostbuf: Any = None,
        is_array: bool = False,
        buffer: MemoryObject | None = None,
        *,
        desc: ImageDescriptor | None = None,
    ) -> None:
        if not isinstance(format, ImageFormat):
            _native.refuse_pyopencls(format)
            raise TypeError(f"format must be an ImageFormat, not {type(format).__name__}")
        if desc is not None:
            if desc.num_mip_levels or desc.num_samples:
                raise _bad_descriptor("mipmaps and multiple samples are not supported")
            image_type, axes = desc.image_type, desc._axes()
            pitches, buffer = desc.pitches, desc.buffer
        elif shape is None and hostbuf is None:
            raise _bad_descriptor("an image needs a shape, or a hostbuf that has one")
        else:
            axes = [operator.index(size) for size in (hostbuf.shape if shape is None else shape)]
            image_type = _TYPES.get((len(axes), bool(is_array)), 0)
            if not image_type:
                raise _bad_descriptor(
                    f"no {'array of images' if is_array else 'image'} has the shape {tuple(axes)}"
                )
            if buffer is not None and len(axes) == 1:
                image_type = mem_object_type.IMAGE1D_BUFFER
        if hostbuf is not None and buffer is not None:
            raise _bad_descriptor("an image takes hostbuf or buffer, not both")
        layout = (image_type, format._codes, padded("shape", axes, len(axes), 1))
        self._create_image(
            context, flags, layout, padded("pitches", pitches, 2, 0), hostbuf, buffer
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of pixels along each axis, the width first."""
        return tuple(self._image_shape())

    @property
    def image(self) -> Image:
        """The image itself, for code that reads `image.image.width`."""
        return self


def _bad_descriptor(message: str) -> LogicError:
    return LogicError(message, "clCreateImage", status_code.INVALID_IMAGE_DESCRIPTOR)


def create_image(
    context: Context,
    flags: int,
    format: ImageFormat,
    shape: Sizes | None = None,
    pitches: Sizes | None = None,
    hostbuf: Any = None,
    is_array: bool = False,
    buffer: MemoryObject | None = None,
) -> Image:
    """An image of `shape`, which has the width first and with `is_array` ends in a count of images.

    `flags` say whether `hostbuf` is copied or used in place, and `pitches` are the bytes between
    its rows and between its slices. With `buffer`, the image lives in that buffer's memory.
    """
    return Image(context, flags, format, shape, pitches, hostbuf, is_array, buffer)


def image_from_array(
    ctx: Context,
    ary: NDArray[Any],
    num_channels: int | None = None,
    mode: Literal["r", "w", "rw"] = "r",
    norm_int: bool = False,
) -> Image:
    """A copy of an array as an image, whose axes are the array's in reverse.

    With `num_channels` above one, the array's last axis holds the channels. A vector dtype holds
    them by itself. With `norm_int`, kernels read integers as fractions of their range.
    """
    ary = _native.host_array(ary)
    scalar, lanes = cltypes.vec_type_to_scalar_and_count.get(ary.dtype, (ary.dtype, 1))
    channels, shape = num_channels or lanes, ary.shape
    if channels != lanes:
        if lanes > 1 or shape[-1:] != (channels,):
            raise ValueError(f"{shape} of {ary.dtype} does not end in {channels} channels")
        shape = shape[:-1]
    types = DTYPE_TO_CHANNEL_TYPE_NORM if norm_int else DTYPE_TO_CHANNEL_TYPE
    if np.dtype(scalar) not in types or channels not in _ORDERS or lanes == 3:
        raise ValueError(f"no image holds {channels} channels of {ary.dtype}, with {norm_int=}")
    if mode not in _MODES:
        raise ValueError(f"the mode {mode!r} is none of {', '.join(_MODES)}")
    pixels = ImageFormat(_ORDERS[channels], types[np.dtype(scalar)])
    flags = _MODES[mode] | mem_flags.COPY_HOST_PTR
    return Image(ctx, flags, pixels, shape[::-1], hostbuf=np.ascontiguousarray(ary))


def get_supported_image_formats(context: Context, flags: int, image_type: int) -> list[ImageFormat]:
    """The formats that images of a `mem_object_type` can have when made with `flags`."""
    return [ImageFormat(*codes) for codes in _native.image_formats(context, flags, image_type)]


@adds_queries(None, pipe_info, "get_pipe_info", "_pipe_info")
class Pipe(_native._Opaque):
    """Packets that kernels write and read in order. OpenCL allows no choice of flags."""

    packet_size: int
    max_packets: int

    if TYPE_CHECKING:

        def get_pipe_info(self, param: int) -> Any: ...

    def __init__(
        self,
        context: Context,
        flags: int,
        packet_size: int,
        max_packets: int,
        properties: Sequence[int] = (),
    ) -> None:
        if properties or flags & ~(mem_flags.READ_WRITE | mem_flags.HOST_NO_ACCESS):
            message = "a pipe takes no properties, and no flags but READ_WRITE and HOST_NO_ACCESS"
            raise LogicError(message, "clCreatePipe", status_code.INVALID_VALUE)
        self._create_pipe(context, packet_size, max_packets)
