import json
import socket

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import fastmc as fm
from fastmc.cli import main

MODEL = """
def run(rng, size, kind):
    print("ran", size)
    return {"total": rng.random(size).sum() / (size - 9), "kind": kind, "z": 1 // (size - 9)}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(MODEL)


def sweep(*words):
    return CliRunner().invoke(main, ["sweep", *words])


def record(*words):
    result = sweep(*words, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_an_expectation_equals_the_librarys_on_shared_draws():
    words = [
        "max(x - k, 0)",
        "--dist",
        "Normal()",
        "--over",
        "k=0:1:5",
        "--method",
        "sobol",
        "--seed",
        "1",
    ]
    over = {"k": np.linspace(0, 1, 5)}
    expected = fm.expect(
        lambda z, k: max(z - k, 0.0), fm.Normal(), over=over, method="sobol", rng=1
    )
    assert record(*words) == record(*words, "--shared") == record(*words, "--store", "runs.db")
    assert record(*words)["value"] == expected.value.tolist()


def test_parameters_in_limits_and_distributions():
    area = record(
        "x**a",
        "--lower",
        "0",
        "--upper",
        "b",
        "--over",
        "a=1,2",
        "--over",
        "b=1:4:3:log",
        "--seed",
        "1",
    )
    a, b = np.array(area["a"]), np.array(area["b"])
    assert b.tolist() == [[1, 2, 4]] * 2
    np.testing.assert_allclose(area["value"], b ** (a + 1) / (a + 1), 1e-8)
    tail = record("x > 1", "--dist", "Gamma(2, rate=rate)", "--over", "rate=1/2,2", "--seed", "1")
    exact = stats.gamma(2).sf([0.5, 2])
    assert (abs(tail["value"] - exact) < 4 * np.array(tail["stderr"])).all()


def test_the_kinds_of_values(tmp_path):
    (tmp_path / "kinds.py").write_text("def run(v):\n    return {'kind': type(v).__name__}\n")
    kinds = record("kinds.py:run", "--over", "v=1e2,1.5,False,none,e,data.csv")["kind"]
    assert kinds == ["int", "float", "bool", "NoneType", "str", "str"]


def test_a_formula():
    assert record("a**b", "--over", "a=-2,10", "--over", "b=30")["value"] == [[2.0**30], [1e30]]


def test_a_file_with_a_store_an_output_and_a_plot(tmp_path):
    words = [
        "model.py:run",
        "--over",
        "kind=ab,c",
        "--store",
        "runs.db",
        "-o",
        "out.csv",
        "--workers",
        "1",
    ]
    assert sweep(*words, "--over", "size=1:3:3").output.count("ran") == 6
    first = pd.read_csv("out.csv")
    assert sweep(*words, "--over", "size=1:4:4", "--plot", "out.png").output.count("ran") == 2
    grown = pd.read_csv("out.csv")
    assert grown[grown["size"] < 4].reset_index(drop=True).equals(first)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    failed = sweep(*words, "--over", "size=1,9")
    assert (
        failed.exit_code,
        failed.stderr.startswith("Error: run failed at 2 of 4 points (kind="),
    ) == (1, True)
    assert pd.read_csv("out.csv").equals(grown)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("k --over k=", "must be like"),
        ("k --over k=0:1", "start:stop:count"),
        ("k --over k=0:1:0", "positive whole number"),
        ("k --over k=0:1:1e12", "the limit is"),
        ("k*j --over k=0:1:1e4 --over j=0:1:1e4", "the limit is"),
        ("k --over k=0:1:3:log", "one side of zero"),
        ("k --over k=1 --over k=2", "twice"),
        ("k --over k=1 --over j=2", "names j, which is not"),
        ("k --over k=one", "numbers for an expression"),
        ("x*k --over k=1", "needs --dist"),
        ("x*k --over k=1 --lower 0", "both --lower and --upper"),
        ("x*k --over k=1 --dist Norma() --store runs.db", "unknown function"),
        ("x*k --over k=1 --dist Normal() --shared --store runs.db", "cannot have a --store"),
        ("model.py:run --over sise=1", "no parameter 'sise'"),
        ("k --over k=1 --scheduler head", "tcp://host:8786"),
        ("k --over k=1 --store model.py", "not a fastmc store"),
        ("k --over k=1 --store a.csv -o a.csv", "must not be the file"),
    ],
)
def test_bad_input(line, message, tmp_path):
    result = sweep(*line.split())
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"model.py", "__pycache__"}


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr("fastmc.engine.remote._PATIENCE", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = sweep(
            "k", "--over", "k=1", "--scheduler", "tcp://{}:{}".format(*silent.getsockname())
        )
    assert (result.exit_code, "no Dask scheduler answered" in result.stderr) == (1, True)


def test_a_changed_option_is_named_and_adopt_keeps_the_points():
    words = ["x * k", "--over", "k=1,2", "--store", "runs.db", "--dist"]
    stored = record(*words, "Normal(1, 1)")
    refusal = sweep(*words, "Normal(1.0, 1.0)")
    assert refusal.exit_code == 1
    assert "the option --dist has changed" in refusal.output
    assert "--adopt" in refusal.output
    assert record(*words, "Normal(1.0, 1.0)", "--adopt") == stored
    assert record(*words, "Normal(1.0, 1.0)") == stored
    assert "--adopt needs --store" in sweep("k", "--over", "k=1,2", "--adopt").output
