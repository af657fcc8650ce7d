"""The pinned memory through which a GPU's short downloads arrive."""

import gc

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla

from .harness import COMPLETE, books, in_child, isolated, new_queue, on_threads, steer
from .test_threads import assert_interrupted


def on_a_gpu(value=7):
    steer("discrete")
    return cla.to_device(new_queue(), np.full(100, value, np.int32))


@isolated
def test_threads_share_one_mapping_which_goes_with_its_context():
    first = on_a_gpu()
    assert (first.get() == 7).all()

    def work(thread):
        numbers = np.arange(300) * thread
        array = cla.to_device(new_queue(first.context), numbers)
        return all((array[at:].get() == numbers[at:]).all() for at in range(100))

    assert all(on_threads(12, work))
    assert books()["calls.clEnqueueMapBuffer"] == 1
    first = None
    gc.collect()
    assert books()["calls.clEnqueueUnmapMemObject"] == 1
    assert books()["live.mem"] == books()["live.queue"] == 0


@isolated
def test_interrupted_downloads_keep_their_room_until_they_end():
    held = on_a_gpu(1)
    other = cla.to_device(new_queue(held.context), np.full(100, 2, np.int32))
    assert (held.get() == 1).all()
    gate, host = cl.UserEvent(held.context), np.zeros(100, np.int32)
    cl.enqueue_barrier(held.queue, wait_for=[gate])
    # There is room for fewer than these.
    for _ in range(10):
        assert_interrupted(lambda: held.get(ary=host))
        assert (other.get() == 2).all()
    gate.set_status(COMPLETE)
    assert (other.get() == 2).all() and (held.get() == 1).all()
    assert not host.any()


@isolated
def test_a_download_that_is_interrupted_may_outlive_its_context():
    array = on_a_gpu()
    assert (array.get() == 7).all()
    steer("hold=all")
    assert_interrupted(array.get)
    del array
    gc.collect()
    assert books()["calls.clEnqueueUnmapMemObject"] == 0
    steer("hold=no open")


@pytest.mark.parametrize("function", ["clCreateBuffer", "clEnqueueMapBuffer"])
@isolated
def test_downloads_do_without_memory_that_cannot_be_pinned(function):
    array = on_a_gpu()
    steer(f"fail=1 function={function}")
    assert (array.get() == 7).all()
    assert books().lines("failed") == [function]


@isolated
def test_a_failed_download_gives_no_earlier_numbers():
    array = on_a_gpu()
    assert (array.get() == 7).all()
    gate, host = cl.UserEvent(array.context), np.zeros(100, np.int32)
    array.add_event(gate)
    gate.set_status(-1)
    with pytest.raises(cl.RuntimeError):
        array.get(ary=host)
    assert not host.any()


@isolated
def test_a_forked_child_leaves_the_mapping_alone():
    arrays = [on_a_gpu()]
    assert (arrays[0].get() == 7).all()

    def child():
        with pytest.raises(cl.Error, match="fork"):
            arrays[0].get()
        arrays.clear()
        gc.collect()

    assert in_child(child) == 5
    assert (arrays[0].get() == 7).all()
