"""A seeded state machine in which deferred arrays must always agree with NumPy's.

It mixes operations, views, writes of every kind, queues, threads and drops. The elements are
integers, so any order of summing gives the same result.
"""

import gc
import os
import random
import threading

import numpy as np
import pytest

import clkeep as cl
import clkeep.array as cla
import clkeep.array_api as xp

from .harness import fill, isolated, memory_pool, mix, mix_kernel, new_queue, on_threads, steer

EXAMPLES = int(os.environ.get("CLKEEP_TEST_EXAMPLES", 40))
SEED = int(os.environ.get("CLKEEP_TEST_SEED", 0))
SHAPES = [(6, 18), (6, 18), (18, 18), (18,), (6, 1), (3, 6, 18), ()]


class Machine:
    """Each of `pairs` is a device array and the NumPy array that has been through the same."""

    def __init__(self, devices, kernel, seed):
        self.random, self.devices, self.kernel = random.Random(seed), devices, kernel
        self.pairs, self.buffers = [], []
        for _ in range(3):
            self.upload()

    def pick(self, suits=lambda host: True):
        """Mostly a recent array, so that chains grow."""
        pairs = [pair for pair in self.pairs if suits(pair[1])]
        return pairs[int(len(pairs) * self.random.random() ** 0.3)] if pairs else (None, None)

    def operand_for(self, shape, keeps_shape=False):
        def suits(host):
            try:
                common = np.broadcast_shapes(host.shape, shape)
            except ValueError:
                return False
            return common == shape or not (keeps_shape or np.prod(common) > 2000)

        array, host = self.pick(suits)
        number = self.random.randrange(-3, 9)
        return (number, number) if array is None or number > 6 else (array, host)

    def keep(self, array, host):
        # As on the host, a scalar becomes an array, which `+=` changes in place.
        self.pairs.append((array if array.ndim else array[...], np.asarray(host)))
        if len(self.pairs) > 7:
            self.drop()

    def upload(self):
        shape = self.random.choice(SHAPES)
        host = np.asarray(np.random.default_rng(self.random.getrandbits(32)).integers(-9, 9, shape))
        host = host.astype(np.int32)
        device = self.devices[max(0, self.random.randrange(-6, len(self.devices)))]
        self.keep(xp.asarray(host, device=device), host)

    def drop(self):
        if len(self.pairs) > 2:
            del self.pairs[self.random.randrange(len(self.pairs) - 1)]

    def compute(self):
        (a, host_a), name = self.pick(), self.random.choice(["add", "multiply", "maximum"])
        b, host_b = self.operand_for(host_a.shape)
        self.keep(getattr(xp, name)(a, b), getattr(np, name)(host_a, host_b, order="C"))

    def reduce(self):
        array, host = self.pick(lambda host: host.ndim)
        if array is not None:
            axis = self.random.choice([-1, -1, -1, 0, None])
            name, options = self.random.choice([("max", {}), ("sum", {"dtype": np.int32})])
            options = options | {"axis": axis, "keepdims": self.random.random() < 0.8}
            self.keep(getattr(xp, name)(array, **options), getattr(np, name)(host, **options))

    def subscript(self, shape):
        parts = [slice(None), slice(None), slice(1, None), slice(-1), slice(None, None, -1)]
        parts += [slice(None, None, 2), -1]
        return (*(self.random.choice(parts) if n > 2 else slice(None) for n in shape), ...)

    def view(self):
        (array, host), kind = self.pick(), self.random.randrange(4)
        if kind == 0 and host.ndim > 1:
            self.keep(array.mT, host.mT)
        elif kind == 1 and host.size % 6 == 0:
            shape = self.random.choice([(-1,), (6, -1), (-1, 3), (2, 3, -1)])
            self.keep(xp.reshape(array, shape, copy=True), host.reshape(shape).copy())
            self.keep(xp.reshape(self.pairs[-1][0], (-1, 6)), self.pairs[-1][1].reshape(-1, 6))
        else:
            key = self.subscript(host.shape)
            self.keep(array[key], host[key])

    def update(self):
        array, host = self.pick()
        other, host_other = self.operand_for(host.shape, keeps_shape=True)
        array += other
        host += host_other

    def assign(self):
        array, host = self.pick()
        key = self.subscript(host.shape)
        other, host_other = self.operand_for(host[key].shape, keeps_shape=True)
        array[key] = other * 3 + 1
        host[key] = host_other * 3 + 1

    def scatter(self):
        array, host = self.pick(lambda host: host.ndim)
        if array is not None:
            array[[0, -1]] = host[[0, -1]] = self.random.randrange(9)

    def fetch_buffer(self):
        array, host = self.pick(lambda host: host.base is None and host.flags.c_contiguous)
        if array is not None and (shared := array.as_cl_array()).flags.c_contiguous:
            self.buffers = [*self.buffers[-2:], (shared.data, host)]

    def write_buffer(self):
        """By plain commands, which are ordered only by what the program has waited for."""
        if not self.buffers:
            return
        (buffer, host), word = self.random.choice(self.buffers), self.random.randrange(99)
        queue, kind = self.random.choice(self.devices).queue, self.random.randrange(4)
        after = [cl.enqueue_marker(device.queue) for device in self.devices] if kind else None
        if kind == 0:
            # No marker starts the readers here. The mapping itself must.
            mapped = cla.Array(queue, host.size, np.int32, data=buffer).map_to_host()
            mapped[:] = host[...] = word
            mapped.base.release()
            queue.finish()
        elif kind == 1:
            cl.enqueue_copy(queue, buffer, np.full(host.size, word, np.int32), wait_for=after)
            host[...] = word
        elif kind == 2:
            fill(queue, buffer, word, after).wait()
            host[...] = word
        else:
            mix(self.kernel, queue, buffer, buffer, word, after).wait()
            host[...] = 4 * host + word

    def write_from_another_queue(self):
        if self.buffers:
            (buffer, host), word = self.random.choice(self.buffers), self.random.randrange(99)
            queue = self.random.choice(self.devices).queue
            cla.Array(queue, host.size, np.int32, data=buffer).fill(word)
            host[...] = word

    def on_another_thread(self):
        errors = []

        def act():
            try:
                self.random.choice([self.update, self.assign, self.compute, self.read])()
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=act)
        thread.start()
        thread.join()
        assert not errors

    def read(self):
        np.testing.assert_array_equal(*map(np.asarray, self.pick()), strict=True)

    def finish(self):
        self.random.choice(
            [self.devices[0].queue.finish, self.devices[0].queue.flush, gc.collect]
        )()

    def run(self, steps):
        actions = {self.compute: 30, self.view: 12, self.reduce: 10, self.drop: 12, self.update: 8}
        actions |= {self.assign: 8, self.upload: 3, self.fetch_buffer: 3, self.read: 2}
        rare = self.scatter, self.write_buffer, self.write_from_another_queue, self.finish
        actions |= dict.fromkeys([*rare, self.on_another_thread], 1.5)
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            action()
        for array, host in self.pairs:
            np.testing.assert_array_equal(np.asarray(array), host, strict=True)


def run_examples(when, count):
    first = new_queue()
    second = new_queue(first.context, out_of_order=True)
    devices = [xp.Device(first), xp.Device(second), xp.Device(first, memory_pool(first))]
    kernel = mix_kernel(first.context)
    with cl.fusion(when), np.errstate(over="ignore"):
        for device in devices:
            # After so many, small assignments wait.
            counter = xp.zeros(2, dtype=xp.int32, device=device)
            for _ in range(70):
                counter[1:] += 1
        for seed in range(SEED, SEED + count):
            print("seed", seed)
            Machine(devices, kernel, seed).run(60)


@isolated
def test_deferred_arrays_agree_with_numpy_when_commands_run_late():
    steer("hold=lazy")
    run_examples("auto", EXAMPLES // 2)


def test_fused_arrays_agree_with_numpy():
    """Most batches compile a kernel, so there are fewer examples."""
    run_examples("always", max(2, EXAMPLES // 10))


@pytest.mark.parametrize("when", ["auto", "always"])
def test_racing_threads_each_see_one_state_of_a_shared_array(when):
    device = xp.Device(new_queue())
    shared, counter = (
        xp.zeros(64, dtype=xp.int32, device=device),
        xp.zeros(1, dtype=xp.int32, device=device),
    )

    def work(index):
        nonlocal counter
        with cl.fusion(when):
            for step in range(200):
                if index == 0:
                    shared[...] = step
                else:
                    copy = shared + 1
                    counter += 1
                    assert not xp.any(copy - xp.flip(copy))

    on_threads(3, work)
    assert int(counter[0]) == 400
