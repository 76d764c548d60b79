import csv
import json
import math
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import fastmc as fm
from fastmc.bench.sweep import TIMED_CASES
from fastmc.cli import main
from fastmc.cli.draws import Draws
from fastmc.kernels import catalan
from fastmc.plain import TWINS, twin
from tests.cli.running import as_json, run

TAIL = "expect", "x > 3", "--dist", "Normal(0, 1)", "--seed", "1"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_the_launcher_and_the_installed_command():
    launcher = [sys.executable, Path(__file__).parents[2] / "cli.py"]
    for command in launcher, [Path(sys.executable).parent / "fastmc"]:
        done = subprocess.run([*command, "catalan", "6", "10"], capture_output=True, text=True)
        assert "0.572062084257" in done.stdout


def test_integrate_gives_what_the_library_gives():
    expected = fm.integrate(lambda x: x**2, 0, 3, n=1e6, rng=1)
    words = "integrate", "x**2", "0", "3", "-n", "1e6", "--seed", "1"
    record = as_json(*words)
    assert (record["value"], record["stderr"], record["n"]) == (
        expected.value,
        expected.stderr,
        expected.n,
    )
    table = run(*words, "--exact", "9").stdout
    assert str(expected) in table
    assert f"{(expected.value - 9) / expected.stderr:.2f}".rstrip("0") + " standard errors" in table


@pytest.mark.parametrize(
    ("words", "exact"),
    [
        (["-sin(x)", "-pi", "0"], 2),
        (["-n", "5e4", "x", "-2", "-1e-1"], -1.995),
        (["exp(-x**2)", "-inf", "inf", "--proposal", "Normal()"], math.sqrt(math.pi)),
        (["x[0] * sin(x[1])", "0,0", "1,pi"], 1),
        (["sum(x**2) < 1", "-1,-1,-1", "1", "--proposal", "Normal(0, 0.6)"], 4 * math.pi / 3),
        (["x, 0 < x < 1", "0", "2", "--backend", "numpy"], [2, 1]),
    ],
)
def test_ways_to_write_an_integral(words, exact):
    record = as_json("integrate", *words, "--seed", "1")
    assert np.all(abs(np.subtract(record["value"], exact)) < 4 * np.array(record["stderr"]))


def test_a_function_from_a_file_with_a_neighbour():
    Path("shapes.py").write_text("def square(x):\n    return x * x\n")
    Path("model.py").write_text("import shapes\ndef f(x):\n    return shapes.square(x[0]) + x[1]\n")
    record = as_json(
        "expect", "model.py:f", "--dist", "Normal()", "--dist", "Beta(1, 3)", "--seed", "1"
    )
    assert record["backend"] == "numba"
    assert abs(record["value"] - 1.25) < 4 * record["stderr"]


def test_proposals_are_compared_and_drawn_with_plain_sampling(monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))
    proposals = ["Normal(4, 1)", "3 + Exponential(3)"]
    options = "--proposal", proposals[0], "--proposal", proposals[1], "--exact", "0.00135"
    records = as_json(*TAIL, *options, "--plot", "trace.png")
    assert [record["proposal"] for record in records] == proposals
    assert records[1]["stderr"] < records[0]["stderr"] / 10
    assert [line.get_label() for line in figures[0].axes[0].lines] == ["exact", "plain", *proposals]
    assert Path("trace.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_without_matplotlib_says_what_to_install_before_the_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    for words in (*TAIL, "-n", "1e15"), ("bench", "--sizes", "1e15"):
        result = run(*words, "--plot", "trace.png")
        assert (result.exit_code, "pip install matplotlib" in result.stderr) == (1, True)


def test_a_warning_takes_one_line_of_standard_error():
    result = run("expect", "x > 7", "--dist", "Normal()", "--seed", "1", "--json")
    assert json.loads(result.stdout)["converged"] is False
    assert result.stderr.startswith("Warning: not converged")
    assert result.stderr.count("\n") == 1


def test_draws_are_printed_or_saved_with_every_digit():
    expected = fm.Gamma(9, rate=0.6).sample(50, rng=1).tolist()
    words = "sample", "Gamma(9, rate=0.6)", "-n", "50", "--seed", "1"
    assert as_json(*words)["values"] == expected
    assert as_json(*words, "-o", "x.NPY")["mean"] == pytest.approx(np.mean(expected))
    assert "saved to" in run(*words, "-o", "x.csv").stdout
    assert np.load("x.NPY").tolist() == np.loadtxt("x.csv", skiprows=1).tolist() == expected
    assert run(*words, "-o", "-").stdout == Path("x.csv").read_text()
    assert f"{expected[0]:.9g}" in run(*words).stdout


def test_a_density_is_sampled_by_rejection():
    words = "sample", "-x**2 / 2", "--log", "--proposal", "Normal(0, 2)", "--seed", "1"
    record = as_json(*words, "--bound", "log(2 * sqrt(2 * pi))")
    assert record["acceptance_rate"] == pytest.approx(0.5, rel=4 / record["n"] ** 0.5)


def test_a_failure_while_writing_leaves_the_old_file(monkeypatch):
    def fail_half_way(draws, file, rows):
        file.write(b"half")
        raise OSError("disk full")

    Path("x.npy").write_text("old")
    monkeypatch.setattr(Draws, "_write", fail_half_way)
    assert run("sample", "Normal()", "-o", "x.npy").stderr == "Error: disk full\n"
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("x.npy", "old")]


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "line",
    [
        "mcmc -x**2 --init 0",
        "sweep k --over k=1,2",
        "shrink normal in.csv --effects y --stderrs 1 --prior Normal()",
        "bench --kernels welford --sizes 100 --backends numpy --rounds 1",
    ],
)
def test_a_failure_in_the_plot_leaves_both_old_files(line, error, monkeypatch):
    def fail_half_way(figure, path, **options):
        path.write_text("half")
        raise error

    before = {"in.csv": "y\n1\n3\n", "out.csv": "old", "out.png": "old"}
    for name, text in before.items():
        Path(name).write_text(text)
    monkeypatch.setattr(Figure, "savefig", fail_half_way)
    assert run(*line.split(), "-o", "out.csv", "--plot", "out.png").exit_code == 1
    assert {path.name: path.read_text() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("text", "dist"),
    [
        ("Poisson(1e10)", fm.Poisson(1e10)),
        ("1 + Normal(0, 2).truncate(45, inf)", 1 + fm.Normal(0, 2).truncate(45)),
        ("Beta.from_moments(0.25, sd=0.075)", fm.Beta.from_moments(0.25, 0.075)),
        ("Binomial([3, 300, 30], 0.5)", fm.Binomial([3, 300, 30], 0.5)),
        (
            "MultivariateNormal([0, 1], [[2, -1], [-1, 2]])",
            fm.MultivariateNormal([0, 1], [[2, -1], [-1, 2]]),
        ),
    ],
)
def test_streamed_draws_are_the_librarys(text, dist):
    n = 2**20 + 5
    record = as_json("sample", text, "-n", str(n), "--seed", "1", "-o", "x.npy")
    draws = dist.sample(n, rng=1)
    assert np.array_equal(np.load("x.npy"), draws)
    np.testing.assert_allclose([record["mean"], record["std"]], [draws.mean(0), draws.std(0)], 1e-9)
    lines = run("sample", text, "-n", "50", "--seed", "1", "-o", "-").stdout.splitlines()
    assert np.array_equal(np.loadtxt(lines[1:], delimiter=","), draws[:50])


@pytest.mark.parametrize("path", ["x.csv", "-"])
def test_draws_under_a_bound_that_proved_too_low_are_not_kept(path):
    """The search misses this spike, and the candidates find it long after the first are written."""
    spike = "1 + 2 * (abs(x - 0.123456) < 1e-6)"
    printed = run(
        "sample", spike, "--proposal", "Uniform()", "-n", "4e5", "--seed", "2", "-o", path
    )
    expected = fm.rejection_sample(
        lambda x: 1 + 2 * (abs(x - 0.123456) < 1e-6), fm.Uniform(), 4e5, rng=2
    )
    assert expected.bound > 3
    text = printed.stdout if path == "-" else Path(path).read_text()
    assert np.array_equal(np.loadtxt(text.splitlines()[1:]), expected.values)


@pytest.mark.parametrize("source", [["Normal()"], ["x", "--proposal", "Uniform()"]])
def test_memory_does_not_grow_with_the_draws(source):
    run("sample", *source)
    tracemalloc.start()
    result = run("sample", *source, "-n", "5e7", "--workers", "1")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "50000000" in result.stdout
    assert peak < 5e7  # an eighth of the draws


def test_an_expression_may_use_a_distribution():
    record = as_json("integrate", "Beta(4, 8).pdf(x)", "0", "0.5", "--seed", "1")
    assert record["backend"] == "numba"
    assert abs(record["value"] - 0.88671875) < 4 * record["stderr"]


def test_summarize_gives_the_librarys_summary():
    theta = fm.Beta(4, 8).sample(2000, rng=1)
    rows = [f"{i};{value!r};{-value!r}".replace(".", ",") for i, value in enumerate(theta.tolist())]
    Path("draws.csv").write_text("\n".join(["My run", "", "id;Theta;log w", *rows]))
    for words, samples in [
        ((), fm.Samples(theta)),
        (("--log-weights", "log w"), fm.Samples(theta, -theta)),
    ]:
        record = as_json("summarize", "draws.csv", "--column", "theta", "--mass", "0.9", *words)
        expected = samples.summary(0.9)
        for key in "n", "mean", "std", "median", "mode", "interval", "hdr", "ess", "mcse":
            np.testing.assert_allclose(record[key], expected[key], 1e-12)


def test_summarize_takes_all_columns_from_a_pipe_and_plots_them():
    draws = run("sample", "Normal([0, 5], 1)", "--seed", "1", "-o", "-").stdout
    result = CliRunner().invoke(main, ["summarize", "-", "--plot", "x.png"], input=draws)
    header, *rows, footer = result.stdout.splitlines()
    assert "95% HDR" in header
    assert [(row.split()[0], round(float(row.split()[1]))) for row in rows] == [
        ("x0", 0),
        ("x1", 5),
    ]
    assert footer == "10,000 draws, converged"
    assert Path("x.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,x\n5,6\n", "line 3, column 'b': 'x' is not a finite number"),
        ('b\n1.5\n""\n2.5\n', "line 3, column 'b': the cell is empty"),
        ("0\n1.5\n2.5\n", "line 1: '0' may be names or data"),
        ("a,c\n1,2\n", "no column is 'b' among 'a', 'c'"),
    ],
)
def test_summarize_drops_nothing(text, message):
    Path("x.csv").write_text(text)
    result = run("summarize", "x.csv", "--column", "b")
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(("density", "init"), [("-x**2", "0"), ("-sum(x**2)", "0,0")])
def test_summarize_reads_the_chains_that_mcmc_saves(density, init):
    printed = as_json("mcmc", density, "--init", init, "--seed", "1", "-o", "chains.npy")
    again = as_json("summarize", "chains.npy", "--plot", "x.png")
    for key in "mean", "ess", "rhat":
        np.testing.assert_allclose(again[key], printed[key], 1e-9)


def test_a_log_weight_may_be_minus_infinity():
    Path("x.csv").write_text("x,w\n1,0\n9,-inf\n2,0\n")
    assert as_json("summarize", "x.csv", "--log-weights", "w")["mean"] == 1.5


def test_methods_side_by_side():
    methods = "--method", "antithetic", "--method", "sobol"
    words = "integrate", "exp(x)", "0", "1", "--seed", "1", *methods
    antithetic, sobol = as_json(*words)
    assert sobol["value"] == fm.integrate(math.exp, 0, 1, method="sobol", rng=1).value
    assert (antithetic["method"], sobol["method"]) == ("antithetic", "sobol")
    assert 0 < antithetic["efficiency"] < sobol["efficiency"]
    assert "efficiency against plain" in run(*words, "--plot", "x.png").stdout
    assert Path("x.png").exists()


def test_a_tolerance_a_control_and_infinite_limits():
    words = "integrate", "exp(-x**4)", "-inf", "inf", "--control", "exp(-x**2)=sqrt(pi)"
    record = as_json(*words, "--rtol", "1e-7", "--seed", "1")
    assert record["converged"]
    assert abs(record["value"] - 2 * math.gamma(1.25)) < 4 * record["stderr"] < 4e-7


def test_catalan():
    assert as_json("catalan", "6", "10", "--terms", "1e3")["mean"] == pytest.approx(
        0.572112226843627
    )


def test_check_fails_for_a_kernel_that_differs_and_for_no_other(monkeypatch):
    right = TWINS[catalan.add_terms]
    monkeypatch.setitem(TWINS, catalan.add_terms, lambda heads, *rest: right(heads + 1e-7, *rest))
    twin.cache_clear()
    result = run("check", "--json")
    twin.cache_clear()
    rows = json.loads(result.stdout)
    assert (result.exit_code, len(rows)) == (1, len(TWINS))
    assert [row["kernel"] for row in rows if not row["ok"]] == ["add_terms"]


def test_bench_covers_its_grid_in_every_format():
    kernels = "--kernels", "integrate,welford"
    grid = *kernels, "--sizes", "1e2,2e5", "--workers", "1,2", "--rounds", "1"
    records = as_json("bench", *grid, "-o", "times.csv", "--plot", "times.svg")
    threaded = [("numba", 1), ("numba", 2), ("python", 1), ("numpy", 1)]
    assert [(r["backend"], r["workers"]) for r in records[:4]] == threaded
    assert len(records) == 4 + 3 + 3 + 2
    saved = list(csv.DictReader(Path("times.csv").read_text().splitlines()))
    assert [float(row["seconds"]) for row in saved] == [record["seconds"] for record in records]
    assert "<svg" in Path("times.svg").read_text()
    assert run("bench", "--sizes", "100", "--rounds", "1").stdout.count("numpy") == len(TIMED_CASES)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["integrate", "x", "0", "1", "-n", "0"], "n must be a positive"),
        (["integrate", "x", "0", "1", "-n", "-5"], "n must be a positive"),
        (["integrate", "x", "0", "1", "-n", "many"], "many"),
        (["integrate", "x", "0", "1", "-n"], "requires an argument"),
        (["integrate", "x", "0,0", "1,1,1"], "same length"),
        (["integrate", "x", "0"], "UPPER"),
        (["integrate", "x", "zero", "1"], "LOWER"),
        (["integrate", "x", "0", "1", "--sede", "1"], "--sede"),
        (["integrate", "sqrt(x)", "-1", "1"], "NaN at x = -"),
        (["integrate", "x[2]", "0,0", "1,1"], "IndexError"),
        (["integrate", "x^2", "0", "1"], "write **"),
        (["integrate", "y", "0", "1"], "unknown name 'y'"),
        (["integrate", "__import__('os').getcwd()", "0", "1"], "not an arithmetic"),
        (["integrate", "none.py:f", "0", "1"], "no file"),
        (["integrate", "x", "0", "1", "--plot", "no/trace.png"], "no folder"),
        (["expect", "x", "--dist", "Normal(0, -1)"], "sd must be positive"),
        (["expect", "x", "--dist", "Gauss(0, 1)"], "use Beta"),
        (["expect", "x", "--dist", "Gamma(2, 3)"], "rate=3"),
        (["expect", "x", "--dist", "3"], "must be a distribution of fastmc's"),
        ([*TAIL, "--proposal", "Uniform(3, 4)"], "does not cover"),
        (["sample", "exp(-x)"], "--proposal"),
        (["sample", "Normal()", "-o", "x.txt"], ".csv"),
        (["catalan", "11", "10"], "heads must not exceed flips"),
        (["catalan", "-1", "10"], "heads must be"),
        (["bench", "--kernels", "fft"], "kernels must be one of"),
        (["integral"], "No such command"),
    ],
)
def test_bad_input_gets_one_line(words, cause):
    result = run(*words)
    assert (result.exit_code > 0, result.stdout, result.stderr.count("\n")) == (True, "", 1)
    assert cause in result.stderr


def test_bench_compares_with_earlier_timings(tmp_path):
    def compared(factor, *more):
        old.write_text(
            json.dumps([r | {"seconds": r["seconds"] * factor, "noise": 0} for r in records])
        )
        return CliRunner().invoke(main, ["bench", "--compare", str(old), *more])

    old = tmp_path / "old.json"
    words = "bench --kernels welford --sizes 1e3 --backends numba,numpy --json"
    records = json.loads(CliRunner().invoke(main, words.split()).stdout)
    slower = compared(1e-6, "-o", str(old))
    assert json.loads(old.read_text())[0]["seconds"] == records[0]["seconds"] * 1e-6
    assert (slower.exit_code, slower.stdout.count("Regression: welford, numba")) == (1, 1)
    assert "1 of 2 timings" in slower.stderr
    assert compared(1e6).exit_code == 0
    assert "none of these" in compared(1, "--sizes", "10").stderr
    assert "is not what fastmc bench" in compared(0).stderr
