"""`pytest --clkeep-leaks`."""

import re

SUITE = """
import unittest
import pytest
import clkeep as cl
import clkeep.array as cla

kept = []

@pytest.fixture(scope="session")
def ctx():
    return cl.create_some_context(interactive=False)

@pytest.fixture(scope="module", params=[1, 2])
def queue(ctx):
    yield cl.CommandQueue(ctx)

@pytest.fixture(scope="module")
def late(ctx):
    return cl.Buffer(ctx, 0, 8)

@pytest.fixture
def buffer(ctx):
    yield cl.Buffer(ctx, 0, 8)

@pytest.fixture
def careless(buffer):
    kept.append(buffer)

def test_leak_beside_new_fixtures(queue):
    kept.append(cl.Buffer(queue.context, 0, 123))

def test_clean_with_fixtures(queue, buffer):
    assert cla.empty(queue, 4, "f4").size == 4

def test_clean_with_a_late_fixture(request):
    assert request.getfixturevalue("late").size == 8

def test_leak_in_a_fixture(careless):
    assert kept

def test_leak_that_replaces_another(ctx):
    kept[-1] = cl.Buffer(ctx, 0, 8)

def test_clean_with_a_traceback(buffer):
    with pytest.raises(cl.Error) as raised:
        buffer.get_sub_region(0, 999)

def test_fails_by_itself(buffer):
    assert buffer.size == 0

def test_clean_after_a_failure(buffer):
    assert buffer.size == 8

@pytest.mark.xfail
def test_expected_to_fail(buffer):
    assert buffer.size == 0

@pytest.mark.clkeep_allow_leaks
def test_allowed(buffer):
    kept.append(buffer)

class TestClass:
    def test_clean_with_an_attribute(self, buffer):
        self.buffer = buffer

class TestUnit(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.ctx = cl.create_some_context(interactive=False)

    def setUp(self):
        self.buffer = cl.Buffer(self.ctx, 0, 8)

    def test_clean(self):
        assert self.buffer.size == 8

    def test_leak(self):
        kept.append(self.buffer)
"""


def run_suite(run_python, folder, *options):
    (folder / "test_suite.py").write_text(SUITE)
    command = ["-m", "pytest", "-p", "clkeep.audit.pytest_plugin", "--strict-markers", "-q"]
    result = run_python([*command, *options, str(folder)], CLKEEP_AUDIT="off")
    return result.stdout, set(re.findall(r"^FAILED \S*::(\S+)", result.stdout, re.MULTILINE))


def test_exactly_the_leaking_tests_fail(run_python, tmp_path):
    output, failed = run_suite(run_python, tmp_path, "--clkeep-leaks")
    assert failed == {
        "test_leak_beside_new_fixtures[1]",
        "test_leak_beside_new_fixtures[2]",
        "test_leak_in_a_fixture",
        "test_leak_that_replaces_another",
        "test_fails_by_itself",
        "test_leak",
    }, output
    assert "6 failed, 8 passed, 1 xfailed in" in output
    line = SUITE.splitlines().index("def test_leak_beside_new_fixtures(queue):") + 2
    assert re.search(rf"123 bytes, made at \S*test_suite.py:{line} in", output)
    assert "as test_suite.kept[0]" in output


def test_without_the_option_nothing_changes(run_python, tmp_path):
    assert run_suite(run_python, tmp_path)[1] == {"test_fails_by_itself"}
