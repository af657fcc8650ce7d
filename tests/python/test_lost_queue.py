"""After a failure a queue either goes on working, or each error says to make a new one."""

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla


def fill_and_finish(x):
    x.fill(1)
    x.queue.finish()


def copy_to_the_host(x):
    host = np.zeros(x.shape, x.dtype)
    cl.enqueue_copy(x.queue, host, x.data)
    assert (host == 1).all()


USES = {
    "get": lambda x: np.testing.assert_array_equal(x.get(), 1),
    "sum": lambda x: np.testing.assert_equal(cla.sum(x).get(), x.size),
    "set": lambda x: x.set(np.ones(x.shape, x.dtype)),
    "enqueue_copy": copy_to_the_host,
    "finish": fill_and_finish,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_queue_goes_on_or_says_that_it_is_lost(use):
    context = cl.create_some_context(interactive=False)
    queue, gate = cl.CommandQueue(context), cl.UserEvent(context)
    *arrays, untouched = [cla.to_device(queue, np.ones(4, np.float32)) for _ in range(3)]
    doomed = cl.enqueue_marker(queue, [gate])
    gate.set_status(-1)
    with pytest.raises(cl.RuntimeError, match="a user event was set to the status -1"):
        doomed.wait()
    for x in arrays:
        if queue.device.platform.name == "rusticl":
            with pytest.raises(cl.RuntimeError, match="make a new one"):
                use(x)
        else:
            use(x)
    use(untouched.with_queue(cl.CommandQueue(context)))
