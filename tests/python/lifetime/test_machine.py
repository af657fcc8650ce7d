"""A Hypothesis state machine over the Python objects, with the collector as one of its actions."""

import gc
import os
import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, settings, stateful
from hypothesis import strategies as st

import clkeep as cl
import clkeep.array as cla

from .harness import (
    COMPLETE,
    MEMORY_KINDS,
    books,
    eventually,
    fill,
    isolated,
    memory_pool,
    mix,
    mix_kernel,
    new_queue,
    steer,
    svm_pool,
)

LENGTH = 256
choices = st.integers(0, 59)
words = st.integers(0, 1000)


class Value:
    """Device memory, what it should hold, and the events that raw commands on it must wait for."""

    def __init__(self, memory):
        self.memory, self.expected, self.events = memory, None, []


class Objects(stateful.RuleBasedStateMachine):
    """Commands run only when they are awaited, so whatever is freed too early is still in use."""

    def __init__(self, program, spare, baseline):
        super().__init__()
        self.spare, self.baseline, self.context = spare, baseline, spare.context
        self.kernel = program.mix_in
        self.queues = [new_queue(self.context, out_of_order=index == 2) for index in range(3)]
        self.pools = [svm_pool(self.queues[0]), memory_pool(self.queues[1])]
        self.values, self.arrays, self.gates, self.downloads = [], [], [], []
        self.callbacks_due, self.callbacks_made = 0, []

    def after(self, choice, *values):
        gate = self.gates[choice % 4 :][:1]
        return gate + [event for value in values for event in value.events]

    @stateful.initialize(queue=choices)
    def start(self, queue):
        self.allocate("pooled SVM", queue, 1)
        self.upload_array(queue, 0, 1)

    @stateful.rule(kind=st.sampled_from([*MEMORY_KINDS, 0, 1, 0, 1]), queue=choices, word=words)
    def allocate(self, kind, queue, word):
        queue, size = self.queues[queue % 3], 4 * LENGTH
        value = Value(self.pools[kind](size) if kind in (0, 1) else MEMORY_KINDS[kind](queue, size))
        value.events, value.expected = (
            [fill(queue, value.memory, word)],
            np.full(LENGTH, word, np.uint32),
        )
        self.values.append(value)

    @stateful.rule(a=choices, b=choices, queue=choices, word=words)
    def launch(self, a, b, queue, word):
        target, source = (self.values[choice % len(self.values)] for choice in (a, b))
        waits = self.after(word, target, source)
        event = mix(self.kernel, self.queues[queue % 3], target.memory, source.memory, word, waits)
        target.expected = 3 * target.expected + source.expected + word
        target.events = source.events = [event]

    @stateful.rule(a=choices, queue=choices, word=words, is_upload=st.booleans())
    def transfer(self, a, queue, word, is_upload):
        value, host = (
            self.values[a % len(self.values)],
            np.arange(word, word + LENGTH, dtype=np.uint32),
        )
        sides = (value.memory, host) if is_upload else (host, value.memory)
        event = cl.enqueue_copy(
            self.queues[queue % 3], *sides, is_blocking=False, wait_for=self.after(word, value)
        )
        value.events = [event]
        if is_upload:
            value.expected = host.copy()
        else:
            self.downloads.append((event, host, value.expected))

    @stateful.rule(a=choices)
    def call_back(self, a):
        value = self.values[a % len(self.values)]
        made, held = self.callbacks_made, (value.memory, value.events)
        value.events[0].set_callback(COMPLETE, lambda status: made.append(held and status))
        self.callbacks_due += 1

    @stateful.precondition(lambda self: len(self.values) > 1)
    @stateful.rule(a=choices, how=st.sampled_from(["drop", "release", "cycle"]))
    def discard(self, a, how):
        value = self.values.pop(a % len(self.values))
        if how == "cycle":
            value.memory.garbage = value, self.kernel, list(self.queues)
        elif how == "release" and hasattr(value.memory, "release"):
            value.memory.release()

    @stateful.rule(queue=choices, allocator=choices, word=words)
    def upload_array(self, queue, allocator, word):
        host, allocator = np.full(1 << 16, word, np.float32), [*self.pools, None][allocator % 3]
        self.arrays.append(
            [cla.to_device(self.queues[queue % 3], host, allocator, async_=True), np.float32(word)]
        )

    @stateful.rule(a=choices, b=choices, queue=choices, in_place=st.booleans())
    def add_arrays(self, a, b, queue, in_place):
        first, second = (self.arrays[choice % len(self.arrays)] for choice in (a, b))
        left = first[0].with_queue(self.queues[queue % 3])
        first[:] = left.__iadd__(second[0]) if in_place else left + second[0], first[1] + second[1]

    @stateful.rule(which=choices)
    def replace_something(self, which):
        if which % 6 < 3:
            self.queues[which % 3] = new_queue(self.context, out_of_order=which % 3 == 2)
        elif which % 6 < 5:
            self.pools[which % 2] = (memory_pool if which % 2 else svm_pool)(self.queues[0])
        else:
            self.kernel = self.kernel.program.mix_in

    @stateful.rule(pool=choices)
    def trim(self, pool):
        self.pools[pool % 2].free_held()

    @stateful.rule(generation=st.integers(0, 2))
    def collect(self, generation):
        gc.collect(generation)

    @stateful.rule()
    def new_gate(self):
        self.gates.append(cl.UserEvent(self.context))

    @stateful.precondition(lambda self: self.gates)
    @stateful.rule(gate=choices)
    def open_gate(self, gate):
        self.gates.pop(gate % len(self.gates)).set_status(COMPLETE)

    @stateful.invariant()
    def no_rule_of_the_driver_is_broken(self):
        assert not books().lines("violation")

    def check_contents(self):
        while self.gates:
            self.open_gate(0)
        for array, expected in reversed(self.arrays):
            assert (array.get(self.spare) == expected).all()
        for index in reversed(range(len(self.values))):
            self.transfer(index, index, 0, is_upload=False)
        for event, host, expected in reversed(self.downloads):
            event.wait()
            assert (host == expected).all()

    def teardown(self):
        self.check_contents()
        steer("open")
        eventually(self.spare, lambda: self.callbacks_made == [COMPLETE] * self.callbacks_due)
        spare, baseline = self.spare, self.baseline
        vars(self).update(
            dict.fromkeys(["kernel", "queues", "pools", "values", "arrays", "downloads"])
        )

        def all_is_released():
            steer("open")
            gc.collect()
            return all(books()[f"live.{kind}"] == count for kind, count in baseline.items())

        eventually(spare, all_is_released)


@pytest.mark.parametrize("automatic_collection", [False, True])
@isolated
def test_any_order_of_python_operations_agrees_with_the_model(automatic_collection):
    spare = new_queue()
    program = mix_kernel(spare.context).program
    gc.freeze()
    # Hypothesis takes an object that only frozen ones refer to for garbage.
    warnings.filterwarnings("ignore", "It looks like `register_random`")
    gc.set_threshold(50 if automatic_collection else 0)
    steer("hold=lazy")
    examples = int(os.environ.get("CLKEEP_TEST_EXAMPLES", 40))
    options = settings(
        max_examples=examples,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    baseline = {"mem": 0, "svm": 0, "queue": 1}
    stateful.run_state_machine_as_test(lambda: Objects(program, spare, baseline), settings=options)
    gc.unfreeze()
