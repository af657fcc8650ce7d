"""On NVIDIA's driver, launches whose events are dropped unused stop asking for them."""

import threading

import numpy as np
import pytest

import clkeep as cl

from .harness import (
    COMPLETE,
    READ_WRITE,
    books,
    filled,
    in_child,
    isolated,
    mix,
    mix_kernel,
    new_queue,
    read,
    steer,
)


def warmed_up():
    """A queue that has dropped many events, a launch on it that adds one, and its target."""
    steer("platform=NVIDIA")
    queue = new_queue()
    kernel, target, zeros = mix_kernel(queue.context), filled(queue, 0), filled(queue, 0)
    for _ in range(100):
        mix(kernel, queue, target, zeros)
    queue.finish()
    return queue, lambda **options: mix(kernel, queue, target, zeros, 1, **options), target


@isolated
def test_dropped_events_are_never_made():
    queue, launch, _ = warmed_up()
    steer("reset")
    for _ in range(10):
        launch()
    assert books()["calls.clEnqueueNDRangeKernel"] == 10
    assert books()["calls.clReleaseEvent"] == books()["calls.clEnqueueMarkerWithWaitList"] == 0
    queue.finish()


@isolated
def test_a_late_event_is_that_of_its_launch():
    queue, launch, target = warmed_up()
    steer("hold=all")
    event = launch()
    assert event.command_type == cl.command_type.NDRANGE_KERNEL
    assert event.command_queue == queue
    assert event.command_execution_status != COMPLETE
    assert event == cl.Event.from_int_ptr(event.int_ptr)
    has_ended = threading.Event()
    event.set_callback(COMPLETE, lambda _: has_ended.set())
    steer("hold=no open")
    event.wait()
    assert has_ended.wait(60)
    assert (read(queue, target) == 1).all()


@pytest.mark.parametrize("is_lent", [False, True])
@isolated
def test_a_late_event_waits_for_no_later_command(is_lent):
    queue, launch, target = warmed_up()
    event = launch()
    if is_lent:
        steer("reset")
        assert queue.int_ptr
        assert books()["calls.clEnqueueMarkerWithWaitList"] == 1
    steer("hold=all")
    launch()
    event.wait()
    steer("hold=no open")
    assert (read(queue, target) == 4).all()


@isolated
def test_another_queue_can_wait_for_a_late_event():
    queue, launch, target = warmed_up()
    steer("hold=lazy")
    event, host = launch(), np.zeros(4, np.uint32)
    cl.enqueue_copy(new_queue(queue.context), host, target, wait_for=[event])
    assert (host == 1).all()


@isolated
def test_a_launch_behind_a_failed_user_event_fails_its_own_event():
    queue, launch, _ = warmed_up()
    earlier, gate = launch(), cl.UserEvent(queue.context)
    later = launch(wait_for=[gate])
    earlier.wait()
    gate.set_status(-7)
    with pytest.raises(cl.RuntimeError):
        later.wait()


@isolated
def test_a_command_that_prepares_the_memory_does_not_take_the_late_event():
    queue, _, _ = warmed_up()
    kernel, zeros = mix_kernel(queue.context), filled(queue, 0)
    part = cl.Buffer(queue.context, READ_WRITE, zeros.size + 1024)[1024:]
    steer("hold=lazy")
    mix(kernel, queue, part, zeros, 1).wait()
    assert books()["unfinished"] == 0


@isolated
def test_a_late_event_has_ended_once_its_queue_has_finished():
    queue, launch, _ = warmed_up()
    event = launch()
    queue.finish()
    steer("hold=all")
    assert event.command_execution_status == COMPLETE


@isolated
def test_a_queue_whose_events_are_used_gets_them_with_each_launch():
    _, launch, _ = warmed_up()
    steer("reset")
    cl.wait_for_events([launch() for _ in range(20)])
    assert 1 <= books()["calls.clEnqueueMarkerWithWaitList"] <= 3


@isolated
def test_an_event_that_is_used_now_and_then_costs_the_others_nothing():
    _, launch, _ = warmed_up()
    steer("reset")
    for _ in range(5):
        for _ in range(20):
            launch()
        launch().wait()
    assert books()["calls.clEnqueueMarkerWithWaitList"] == 5
    assert books()["calls.clReleaseEvent"] <= 5


@isolated
def test_a_forked_child_cannot_make_a_late_event():
    _, launch, _ = warmed_up()
    event = launch()

    def child():
        with pytest.raises(cl.Error, match="fork"):
            event.wait()

    assert in_child(child) == 5
    event.wait()
