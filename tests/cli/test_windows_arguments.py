"""On Windows, where the shell expands nothing, only file arguments are expanded."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fastmc.cli import main


@pytest.fixture
def run_on_windows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["fastmc", *arguments, "--json"])
        main(standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    return run_command


@pytest.mark.parametrize(
    ("expression", "upper", "filename", "expected"),
    [("x*x", "1", "x.xlsx", 1 / 3), ("x**2", "1", "x_2", 1 / 3), ("x[0]", "1,1", "x0", 1 / 2)],
)
def test_expressions_are_not_glob_patterns(run_on_windows, expression, upper, filename, expected):
    Path(filename).touch()
    record = run_on_windows("integrate", expression, "0", upper, "-n", "1e4", "--seed", "1")
    assert record["value"] == pytest.approx(expected, abs=0.02)


def test_file_patterns_and_the_home_directory_are_expanded(run_on_windows, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    Path("a[1].csv").write_text("x\n1\n2\n")
    Path("a1.csv").write_text("x\n3\n4\n")
    assert run_on_windows("summarize", "~/a*.csv")["n"] == 4
    assert run_on_windows("summarize", "a[1].csv")["mean"] == 1.5
