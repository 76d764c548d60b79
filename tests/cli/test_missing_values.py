"""Rows with missing values are refused, or with --skip-missing skipped and counted."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.running import as_json, run

R_TABLE = '"","hits","tries","note"\n"1",1,4,NA\n"2",{},5,"b"\n"3",3,8,"c"\n"4",5,9,"d"\n'
SHRINK = "shrink binomial data.csv --successes hits --trials tries --prior Beta(1,1)".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "cell", ["NA", "", " ", "NaN", "-nan", "n/a", "#N/A", "#DIV/0!", "NULL", "<NA>", ".", "missing"]
)
def test_missing_value_notations(cell):
    Path("data.csv").write_text(R_TABLE.format(cell))
    result = run("summarize", "data.csv")
    assert result.exit_code == 1
    assert "line 3, column 'hits'" in result.stderr
    assert "--skip-missing" in result.stderr
    result = run("summarize", "data.csv", "--skip-missing", "--json")
    assert json.loads(result.stdout)["mean"] == pytest.approx([3, 7])
    assert "skipped 1 of 4 rows with missing values, the first at line 3" in result.stderr


@pytest.mark.parametrize("cell", ["abc", "12 kg", "inf", "<5"])
def test_other_invalid_cells_are_not_skipped(cell):
    Path("data.csv").write_text(R_TABLE.format(cell))
    result = run("summarize", "data.csv", "--skip-missing")
    assert f"line 3, column 'hits': '{cell}' is not a finite number" in result.stderr


def test_unused_columns_do_not_skip_rows():
    Path("data.csv").write_text(R_TABLE.format("NA"))
    record = as_json("summarize", "data.csv", "--column", "tries", "--skip-missing")
    assert (record["n"], record["skipped_row_count"]) == (4, 0)


def test_a_missing_log_weight_skips_its_row():
    Path("data.csv").write_text("x,w\n1,0\n9,NA\n5,-inf\n2,0\n")
    assert as_json("summarize", "data.csv", "--log-weights", "w", "--skip-missing")["mean"] == 1.5


def test_nan_in_an_array_is_missing():
    np.save("data.npy", [1, np.nan, 3])
    record = as_json("posterior", "normal", "data.npy", "--sd", "1", "--skip-missing")
    assert record["mean"] == pytest.approx(2)


def test_a_mostly_missing_column_is_reported():
    Path("data.csv").write_text("a,b\n5,NA\n2,NA\n4,7\n")
    assert "omitted the mostly missing columns 'b'" in run("summarize", "data.csv").stderr


def test_shrink_keeps_skipped_rows_with_empty_estimates():
    Path("data.csv").write_text(R_TABLE.format("NA"))
    lines = run(*SHRINK, "--skip-missing", "-o", "-").stdout.splitlines()
    assert lines[2] == '"2",NA,5,"b",,,,,'
    assert lines[3].startswith('"3",3,8,"c",0.375,0.4,')
    lines = run(*SHRINK, "--skip-missing").stdout.splitlines()
    assert lines[3].split()[:6] == ["3", "3", "8", "c", "0.375", "0.4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hits,tries\nNA,2\n1,2\n9,5\n", "line 4: successes must not exceed trials"),
        ("hits,tries\nNA,2\n1,NA\n", "every row has a missing value"),
        ("hits,tries\n10,40\nNA,50\n20,60\n30,150\n", "line 5, column 'hits' is the sum"),
    ],
)
def test_errors_with_skipped_rows(text, message):
    Path("data.csv").write_text(text)
    result = run(*SHRINK, "--skip-missing")
    assert result.exit_code == 1
    assert message in result.stderr
