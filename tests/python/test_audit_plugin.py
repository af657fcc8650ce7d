"""`pytest --clkeep-leaks`."""

import os
import re
import sys

import pytest

import clkeep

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


@pytest.mark.parametrize(
    "start",
    [["-m", "clkeep", "run", "-m", "pytest"], ["-c", "import clkeep, pytest; exit(pytest.main())"]],
)
def test_pytest_has_no_warning_when_clkeep_is_imported_first(run_python, tmp_path, start):
    # pytest finds the packages of plugins in the lists of installed files.
    record = tmp_path / "stand_in-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: stand-in\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[pytest11]\nstand_in = test_one\n")
    (record / "RECORD").write_text("clkeep/__init__.py,,\n")
    (tmp_path / "clkeep").symlink_to(clkeep.__path__[0])
    (tmp_path / "test_one.py").write_text("def test_one():\n    assert 1\n")
    search_path = os.pathsep.join([*sys.path, str(tmp_path)])
    result = run_python(
        [*start, "-W", "error", str(tmp_path / "test_one.py")], PYTHONPATH=search_path
    )
    assert "1 passed in" in result.stdout, result.stdout + result.stderr


def test_the_plugin_loads_where_pluggy_has_no_new_wrappers(run_python):
    program = """
        import pytest
        marker = pytest.hookimpl
        pytest.hookimpl = lambda hookwrapper=False: marker(hookwrapper=hookwrapper)
        import clkeep.audit.pytest_plugin
    """
    assert run_python(program).stderr == ""


def test_without_the_option_nothing_changes(run_python, tmp_path):
    assert run_suite(run_python, tmp_path)[1] == {"test_fails_by_itself"}
