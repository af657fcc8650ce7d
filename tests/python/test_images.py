"""Images, samplers and rectangular copies."""

import gc
import weakref

import numpy as np
import pytest

import clkeep as cl

RGBA = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
MF = cl.mem_flags


def pixels(*shape):
    return np.arange(np.prod(shape) * 4, dtype=np.float32).reshape(*shape, 4)


def read(queue, image):
    result = np.empty((*image.shape[::-1], 4), np.float32)
    cl.enqueue_copy(queue, result, image, origin=(0,), region=image.shape)
    return result


@pytest.fixture(scope="module")
def reds(ctx):
    source = """kernel void reds(read_only image2d_t image, sampler_t sampler, global float *out) {
        out[get_global_id(0)] = read_imagef(image, sampler, (int2)(get_global_id(0), 1)).x;
    }"""
    return cl.Program(ctx, source).build().reds


def test_formats_compare_and_know_their_sizes(ctx):
    assert RGBA in set(
        cl.get_supported_image_formats(ctx, MF.READ_ONLY, cl.mem_object_type.IMAGE2D)
    )
    assert (RGBA.channel_count, RGBA.dtype_size, RGBA.itemsize) == (4, 4, 16)
    assert cl.ImageFormat(cl.channel_order.RGB, cl.channel_type.UNORM_SHORT_565).itemsize == 2
    assert repr(RGBA) == "ImageFormat(RGBA, FLOAT)"


@pytest.mark.parametrize("shape", [(5,), (3, 5), (2, 3, 5)])
def test_an_array_becomes_an_image_with_its_axes_reversed(ctx, queue, shape):
    data = pixels(*shape)
    for image in (
        cl.image_from_array(ctx, data, 4),
        cl.image_from_array(ctx, np.asfortranarray(data), 4),
        cl.image_from_array(ctx, data.view(cl.cltypes.float4)[..., 0]),
    ):
        assert (image.shape, image.width, image.format) == (shape[::-1], 5, RGBA)
        np.testing.assert_array_equal(read(queue, image), data)


def test_images_by_descriptor_and_by_handle(ctx):
    desc = cl.ImageDescriptor(cl.mem_object_type.IMAGE2D_ARRAY, shape=(4, 3), array_size=2)
    image = cl.Image(ctx, MF.READ_ONLY, RGBA, desc=desc)
    assert image.get_image_info(cl.image_info.ARRAY_SIZE) == 2
    twin = cl.MemoryObject.from_int_ptr(image.int_ptr)
    assert (type(twin), twin, twin.shape, twin.context) == (cl.Image, image, (4, 3, 2), ctx)


@pytest.mark.parametrize("is_array", [False, True])
def test_pitches_skip_the_gaps_in_host_memory(ctx, queue, is_array):
    wide, shape = pixels(2, 8), (3, 2)
    flags, pitches = MF.READ_WRITE | MF.COPY_HOST_PTR, wide.strides[:1]
    image = cl.create_image(ctx, flags, RGBA, shape, pitches, wide, is_array)
    back = np.zeros_like(wide)
    cl.enqueue_copy(queue, back, image, origin=(0, 0), region=shape, row_pitch=pitches[0])
    np.testing.assert_array_equal(back[:, :3], wide[:, :3])
    assert not back[:, 3:].any()


def test_copies_fills_and_maps(ctx, queue):
    data = pixels(3, 5)
    first, second = (cl.create_image(ctx, MF.READ_WRITE, RGBA, (5, 3)) for _ in range(2))
    buffer = cl.Buffer(ctx, MF.READ_WRITE, data.nbytes + 16)
    whole = {"origin": (0, 0), "region": (5, 3)}
    cl.enqueue_copy(queue, first, data.copy(), is_blocking=False, **whole)
    cl.enqueue_copy(queue, buffer, first, offset=16, **whole)
    cl.enqueue_copy(queue, second, buffer, offset=16, **whole)
    cl.enqueue_fill_image(queue, first, np.full(4, -1, np.float32), (0, 0), (1, 1))
    cl.enqueue_copy(queue, second, first, src_origin=(0, 0), dest_origin=(2, 2), region=(1, 1))
    data[2, 2] = -1
    mapped, _, row_pitch, _ = cl.enqueue_map_image(
        queue, second, cl.map_flags.READ, (1, 1), (2, 2), (2, 2, 4), np.float32
    )
    with mapped.base:
        assert mapped.strides[0] == row_pitch
        np.testing.assert_array_equal(mapped, data[1:3, 1:3])


def test_an_image_keeps_the_host_memory_that_it_lives_in(ctx, queue):
    host = pixels(2, 4).copy()
    alive = weakref.ref(host)
    image = cl.create_image(ctx, MF.READ_WRITE | MF.USE_HOST_PTR, RGBA, (4, 2), hostbuf=host)
    del host
    gc.collect()
    assert image.hostbuf is alive()
    np.testing.assert_array_equal(read(queue, image), pixels(2, 4))


def test_a_kernel_samples_an_image_and_names_a_wrong_argument(ctx, queue, reds):
    image, out = cl.image_from_array(ctx, pixels(2, 2), 4), cl.Buffer(ctx, MF.READ_WRITE, 12)
    sampler = cl.Sampler(ctx, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    assert (sampler.filter_mode, sampler.context) == (cl.filter_mode.NEAREST, ctx)
    assert cl.Sampler.from_int_ptr(sampler.int_ptr) == sampler
    reds(queue, (3,), None, image, sampler, out)
    result = np.empty(3, np.float32)
    cl.enqueue_copy(queue, result, out)
    assert result.tolist() == [8, 12, 12]
    with pytest.raises(cl.LogicError, match=r"image\).*takes an image2d_t, not device memory"):
        reds(queue, (3,), None, out, sampler, out)
    with pytest.raises(cl.LogicError, match=r"sampler\).*takes a sampler"):
        reds(queue, (3,), None, image, np.int64(1), out)


def test_bad_input_is_refused(ctx, queue):
    image, small = cl.image_from_array(ctx, pixels(3, 5), 4), pixels(2, 5)
    whole = {"origin": (0, 0), "region": (5, 3)}
    for error, message, call in [
        (
            cl.LogicError,
            "host memory has 160",
            lambda: cl.enqueue_copy(queue, small, image, **whole),
        ),
        (
            cl.LogicError,
            "host memory has 160",
            lambda: cl.enqueue_copy(queue, image, small, **whole),
        ),
        (
            cl.LogicError,
            "has 160",
            lambda: cl.Image(ctx, MF.COPY_HOST_PTR, RGBA, (5, 3), None, small),
        ),
        (cl.LogicError, "negative", lambda: cl.create_image(ctx, 0, RGBA, (5, -3))),
        (cl.LogicError, "no byte offsets", lambda: cl.enqueue_fill(queue, image, b"x", 1)),
        (TypeError, "'origin'", lambda: cl.enqueue_copy(queue, small, image)),
        (
            ValueError,
            "four bytes",
            lambda: cl.enqueue_fill_image(queue, image, np.ones(2), **whole),
        ),
        (ValueError, "float64", lambda: cl.image_from_array(ctx, np.ones((2, 2)))),
    ]:
        with pytest.raises(error, match=message):
            call()
    image.release()
    with pytest.raises(cl.LogicError, match="released"):
        cl.enqueue_copy(queue, pixels(3, 5), image, **whole)


def test_rectangles_go_to_the_device_across_it_and_back(ctx, queue):
    host = np.arange(6 * 8, dtype=np.uint8).reshape(6, 8)
    first, second = (cl.Buffer(ctx, MF.READ_WRITE, 64) for _ in range(2))
    back = np.zeros((3, 4), np.uint8)
    size = {"region": (4, 3)}
    cl.enqueue_copy(
        queue, first, host, buffer_origin=(0, 0), host_origin=(2, 1), host_pitches=(8,), **size
    )
    cl.enqueue_copy(
        queue, second, first, src_origin=(0, 0), dst_origin=(1, 2), dst_pitches=(10,), **size
    )
    place = {"buffer_origin": (1, 2), "buffer_pitches": (10,), **size}
    cl.enqueue_copy(queue, back, second, host_origin=(0, 0), **place)
    np.testing.assert_array_equal(back, host[1:4, 2:6])
    with pytest.raises(cl.LogicError, match="ends at byte 13, and the host memory has 12"):
        cl.enqueue_copy(queue, back, second, host_origin=(1, 0), **place)
