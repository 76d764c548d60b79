"""The examples of the README and the docs run, and Python's print what their comments say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastmc as fm

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
MODEL = """
def log_density(x):
    return -x[0] ** 2 - x[1]
def run(rng, rate, kind="fifo"):
    return rate * rng.random()
"""


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return {name: code for name, text in PAGES.items() if (code := "".join(pattern.findall(text)))}


EXAMPLES, COMMANDS = blocks("python"), blocks("sh")


@pytest.mark.parametrize("code", EXAMPLES.values(), ids=EXAMPLES)
def test_examples(code, capsys):
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", code, re.M)


@pytest.mark.parametrize("script", COMMANDS.values(), ids=COMMANDS)
def test_commands(script, tmp_path):
    """Those that install, or name another machine, are left to `.ci/run` and `test_remote.py`."""
    lines = [
        line
        for line in script.replace("\\\n", "").splitlines()
        if line.startswith("fastmc") and "head:" not in line
    ]
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "batting.csv").write_text("hits,at_bats\n3,10\n40,100\n22,90\n9,50\n")
    for chain in 1, 2:
        draws = np.random.default_rng(chain).normal(size=500)
        np.savetxt(tmp_path / f"output_{chain}.csv", draws, header="theta", comments="")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", "\n".join(lines)]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
    )
    assert (done.returncode, "Error" in done.stderr, bool(done.stdout)) == (0, False, True), (
        done.stderr
    )


def test_the_reference_has_every_public_name():
    names = {*fm.__all__, *(f"bayes.{name}" for name in fm.bayes.__all__)} - {"bayes"}
    assert names == set(re.findall(r"::: fastmc\.(\S+)", PAGES["reference.md"]))
