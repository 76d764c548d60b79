"""The command as a process of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

LAUNCHER = sys.executable, Path(__file__).parents[2] / "cli.py"


@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
def test_a_command_that_is_terminated_leaves_only_the_old_file(tmp_path):
    (out := tmp_path / "draws.csv").write_text("old")
    with subprocess.Popen([*LAUNCHER, "sample", "Normal(0, 1)", "-n", "1e9", "-o", out]) as run:
        while run.poll() is None and not list(tmp_path.glob(".fastmc-*/*")):
            time.sleep(0.05)
        run.terminate()
        assert run.wait(120) == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "old"


def test_a_file_that_a_model_leaves_open_is_flushed(tmp_path):
    model = 'log = open("log.txt", "w")\nlog.write("loaded")\ndef f(x):\n    return x\n'
    (tmp_path / "model.py").write_text(model)
    words = "integrate", "model.py:f", "0", "1", "-n", "100"
    subprocess.run([*LAUNCHER, *words], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "log.txt").read_text() == "loaded"


@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
def test_a_termination_that_a_library_catches_is_repeated(tmp_path):
    (model := tmp_path / "model.py").write_text(
        "import contextlib, signal, time\n"
        "with contextlib.suppress(BaseException):\n"
        "    signal.raise_signal(signal.SIGTERM)\n"
        "for _ in range(600):\n"
        "    time.sleep(0.1)\n"
    )
    done = subprocess.run([*LAUNCHER, "integrate", f"{model}:f", "0", "1"])
    assert done.returncode == 128 + signal.SIGTERM
