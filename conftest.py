"""Shared by the tests and the docstrings' examples."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import hypothesis
import pytest

import fastmc

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _name_in_examples(doctest_namespace):
    doctest_namespace["fm"] = fastmc


@pytest.fixture(params=["numba", "python"])
def backend(request):
    return request.param


@pytest.fixture
def python():
    """Runs code in a new process and returns what it prints."""

    def run(code, cwd=None, **environment):
        command = [sys.executable, "-c", textwrap.dedent(code)]
        done = subprocess.run(
            command,
            env=os.environ | environment,
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def interruptible():
    """A process that was started in the background inherits a SIGINT that is ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def data_folder():
    """Published data sets, which are not part of the project."""
    if "FASTMC_TEST_DATA" not in os.environ:
        pytest.skip("FASTMC_TEST_DATA does not name a folder of the published data sets")
    return Path(os.environ["FASTMC_TEST_DATA"])
