"""Fixtures for all tests. With no device they fail, with advice on what to install."""

import os
import subprocess
import sys
import textwrap

import pytest

import clkeep as cl


@pytest.fixture(scope="session")
def ctx():
    """One context for most tests, so that they share compiled kernels."""
    return cl.create_some_context(interactive=False)


@pytest.fixture
def queue(ctx):
    queue = cl.CommandQueue(ctx)
    yield queue
    queue.finish()


@pytest.fixture
def run_python():
    """Runs source, or a list of arguments, in a new interpreter with extra variables."""

    def run(program, **variables):
        arguments = ["-c", textwrap.dedent(program)] if isinstance(program, str) else program
        return subprocess.run(
            [sys.executable, *arguments],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=240,
        )

    return run
