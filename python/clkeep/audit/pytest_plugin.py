"""`pytest --clkeep-leaks` fails the tests that leave clkeep objects behind, and `--clkeep-check`
those in which the checks find a fault.

pytest loads this into every run where clkeep is installed, so importing it must work with any
pytest and pluggy.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from clkeep import check
from clkeep.audit import set_tracing, snapshot
from clkeep.audit._leaks import describe, left_since

_MARK = "clkeep_allow_leaks"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("clkeep").addoption(
        "--clkeep-leaks", action="store_true", help="fail tests that leave clkeep objects behind"
    )
    parser.getgroup("clkeep").addoption(
        "--clkeep-check",
        action="store_true",
        help="fail tests that write out of bounds, download unwritten memory or race two queues",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARK}: --clkeep-leaks passes over this test")
    if config.getoption("clkeep_leaks"):
        config.pluginmanager.register(_LeakChecker(), "clkeep-leak-checker")
    if config.getoption("clkeep_check") or check.is_enabled():
        check.enable()
        config.pluginmanager.register(_FindingReporter(), "clkeep-finding-reporter")


class _FindingReporter:
    # Registered after pytest's own, it has the last word, also on a test that is expected to fail.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        text = "\n".join(f"clkeep check: {finding}" for finding in check.take_findings())
        if text and report.failed:
            report.sections.append(("clkeep check", text))
        elif text:
            report.outcome, report.longrepr = "failed", text
            vars(report).pop("wasxfail", None)


class _LeakChecker:
    def __init__(self) -> None:
        #: The ids of the objects made by fixtures that outlive one test.
        self._of_fixtures: set[int] = set()

    # The newer `wrapper=True` needs pluggy 1.1.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        before = None if request.scope == "function" else snapshot()
        yield
        if before is not None:
            self._of_fixtures.update(instance.id for instance in snapshot() - before)

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Hold the reports back until the fixtures are gone, so that the test itself can fail."""
        from _pytest.runner import runtestprotocol  # Private: import it only when it is needed.

        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        set_tracing(True)
        before = snapshot()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        call = next((report for report in reports if report.when == "call"), None)
        # The traceback of a test that did not pass keeps its variables alive.
        if call and all(report.passed for report in reports) and not item.get_closest_marker(_MARK):
            # pytest keeps the `self` of each test to the end of the run.
            getattr(getattr(item, "_instance", None), "__dict__", {}).clear()
            if leaks := left_since(before, self._of_fixtures):
                call.outcome = "failed"
                call.longrepr = f"leak: {describe(leaks)}"
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True
