"""`summarize` on Stan output, and on other tables of Markov chains."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastmc as fm
from tests.cli.running import as_json, run

DRAWS = np.random.default_rng(2).normal(size=(4, 500, 2))
WARMUP = np.full((7, 2), 100.0)
ADAPTATION = "# Adaptation terminated\n# Step size = 0.9\n# Diagonal elements:\n# 0.5, 0.6\n"


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_rows(draws, divergence_count=0):
    return "".join(
        f"{-(row[0] ** 2)},0.9,{int(index < divergence_count)},{','.join(map(str, row))}\n"
        for index, row in enumerate(draws.tolist())
    )


def write_output(
    draws=DRAWS[0],
    path="output.csv",
    *,
    method="sample",
    settings="",
    warmup=WARMUP[:0],
    adaptation=ADAPTATION,
    names="mu,theta.1",
    divergence_count=0,
):
    Path(path).write_text(
        f"# stan_version_major = 2\n# model = test_model\n# method = {method} (Default)\n{settings}"
        f"lp__,stepsize__,divergent__,{names}\n{format_rows(warmup, len(warmup))}{adaptation}"
        f"{format_rows(draws, divergence_count)}# \n#  Elapsed Time: 0.01 seconds (Warm-up)\n"
    )
    return path


def write_chains(chains=DRAWS):
    return [write_output(chain, f"output_{index}.csv") for index, chain in enumerate(chains)]


def assert_matches_chains(record, chains):
    expected = fm.Samples(chains).summary()
    assert record["names"] == ["mu", "theta.1"]
    for key in "n", "mean", "ess", "mcse", "rhat":
        assert_allclose(record[key], expected[key], rtol=1e-10)


def assert_refused(message, *arguments):
    result = run("summarize", *arguments)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("filename", "names", "mean"),
    [
        ("bernoulli_chain_1.csv", ["theta"], 0.2565516212),
        ("bern_fitted_params_warmup.csv", ["theta", "theta_copy"], 0.2558694884),
    ],
)
def test_published_output(data_folder, filename, names, mean):
    record = as_json("summarize", str(data_folder / "cmdstan" / filename))
    assert (record["n"], record["names"], record["converged"]) == (1000, names, True)
    assert_allclose(record["mean"], mean, rtol=1e-9)


@pytest.mark.parametrize(
    ("settings", "adaptation"),
    [
        ("#   num_warmup = 7\n#   save_warmup = 1\n", ADAPTATION),
        ("#   num_warmup = 7\n#   save_warmup = true\n", ""),
        ("#   num_warmup = 20\n#   save_warmup = 1\n#   thin = 3\n", ""),
        ("# warmup=7\n# save_warmup=1\n", ""),
        ("", ADAPTATION + "# 0.1, 0.2\n" * 300),
    ],
    ids=["adapted", "not adapted", "thinned", "RStan", "dense metric"],
)
def test_warmup_rows_are_skipped(settings, adaptation):
    path = write_output(settings=settings, warmup=WARMUP, adaptation=adaptation)
    result = run("summarize", path, "--json")
    assert result.stderr == "Note: output.csv: skipped the 7 warm-up rows\n"
    assert_matches_chains(json.loads(result.stdout), DRAWS[:1])
    posterior = as_json("posterior", "normal", path, "--column", "mu", "--sd", "1")
    assert posterior["mean"] == pytest.approx(DRAWS[0, :, 0].mean())
    arguments = "--effects", "mu", "--stderrs", "1", "--prior", "Normal()", "-o", "-"
    assert len(run("shrink", "normal", path, *arguments).stdout.splitlines()) == 501


def test_a_dense_metric_may_precede_the_first_draw():
    path = write_output(adaptation=ADAPTATION + "# 0.1, 0.2\n" * 300)
    assert_matches_chains(as_json("summarize", path), DRAWS[:1])


def test_warmup_rows_are_skipped_after_the_sampler_columns_were_removed():
    lines = Path(write_output(warmup=WARMUP)).read_text().splitlines()
    lines = [line if line.startswith("#") else line.split(",", 3)[-1] for line in lines]
    Path("output.csv").write_text("\n".join(lines))
    assert_matches_chains(as_json("summarize", "output.csv"), DRAWS[:1])


def test_fixed_param_output_has_no_warmup():
    path = Path(write_output(settings="# num_warmup = 7\n# save_warmup = 1\n", adaptation=""))
    path.write_text(path.read_text().replace("stepsize__", "accept_stat__"))
    assert as_json("summarize", str(path))["n"] == 500


def test_a_run_that_ended_in_the_warmup_is_refused():
    settings = "# num_warmup = 1000\n# save_warmup = 1\n"
    assert_refused(
        "no draws after the 1,000 warm-up rows", write_output(settings=settings, adaptation="")
    )


@pytest.mark.parametrize(
    ("method", "start"), [("variational", 1), ("pathfinder", 0), ("laplace", 0)]
)
def test_only_variational_output_has_a_mean_row(method, start):
    result = run("summarize", write_output(method=method, adaptation="# eta = 1\n"), "--json")
    record = json.loads(result.stdout)
    assert record["n"] == 500 - start
    assert_allclose(record["mean"], DRAWS[0, start:].mean(axis=0))
    assert f"Stan's {method} approximation" in result.stderr


def test_optimizer_output_is_refused():
    assert_refused("method=optimize has no draws", write_output(method="optimize", adaptation=""))


def test_a_named_sampler_column_gives_scalars():
    record = as_json("summarize", write_output(), "--column", "lp__")
    assert record["mean"] == pytest.approx(-np.mean(DRAWS[0, :, 0] ** 2))
    assert (np.shape(record["interval"]), np.ndim(record["hdr"])) == ((2,), 2)


def test_errors_name_the_line_in_the_file():
    draws = DRAWS[0].copy()
    draws[2, 0] = np.nan
    assert_refused("output.csv: line 18, column 'mu'", write_output(draws, warmup=WARMUP))


@pytest.mark.parametrize(("value", "note"), [(1, "constant"), (np.nan, "mostly missing")])
def test_constant_and_undefined_quantities_are_omitted(value, note):
    path = write_output(np.insert(DRAWS[0], 2, value, axis=1), names="mu,theta.1,Omega.1.1")
    result = run("summarize", path, "--json")
    assert f"omitted the {note} columns 'Omega.1.1'" in result.stderr
    assert json.loads(result.stdout)["converged"]
    assert_matches_chains(json.loads(result.stdout), DRAWS[:1])


def test_a_stuck_chain_with_random_generated_quantities_is_not_converged():
    assert not as_json("summarize", write_output(DRAWS[0] * [0, 1]))["converged"]


def test_divergences_after_the_warmup_are_counted():
    result = run("summarize", write_output(warmup=WARMUP, divergence_count=12))
    assert "500 draws, 12 diverged, NOT converged" in result.stdout
    assert "12 of 500 transitions diverged" in result.stderr


def test_each_file_is_a_chain():
    paths = write_chains()
    write_output(DRAWS[1, :, ::-1], paths[1], names="theta.1,mu", warmup=WARMUP)
    Path("last.csv.gz").write_bytes(gzip.compress(Path(paths[3]).read_bytes()))
    assert_matches_chains(as_json("summarize", *paths[:3], "last.csv.gz", "--plot", "x.png"), DRAWS)
    assert_matches_chains(as_json("summarize", "output_*.csv"), DRAWS)


def test_chains_that_disagree_are_not_converged():
    assert not as_json("summarize", *write_chains([DRAWS[0], DRAWS[1] + 1]))["converged"]


def test_files_with_log_weights_are_pooled():
    record = as_json("summarize", *write_chains(), "--log-weights", "theta.1")
    mu, log_weights = DRAWS.reshape(-1, 2).T
    assert record["mean"] == pytest.approx(np.average(mu, weights=np.exp(log_weights)))


def test_unequal_chains_are_refused_or_truncated():
    paths = write_chains([DRAWS[0], DRAWS[1, :400]])
    assert_refused("output_1.csv has 400 draws and output_0.csv has 500; give --skip", *paths)
    record = as_json("summarize", *paths, "--skip-missing")
    assert record["skipped_row_count"] == 100
    assert_matches_chains(record, DRAWS[:2, :400])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": DRAWS[1], "names": "mu,tau"}, "differ in the numeric columns 'tau', 'theta.1'"),
        ({"draws": DRAWS[1], "method": "laplace"}, "other.csv has method=laplace"),
        ({}, "output.csv and other.csv have identical draws"),
    ],
)
def test_inconsistent_files_are_refused(options, message):
    assert_refused(message, write_output(), write_output(path="other.csv", **options))


def test_a_pattern_without_matches_is_refused():
    assert_refused("'output_*.csv' does not exist", "output_*.csv")


@pytest.mark.parametrize(
    "index_names",
    [("chain__", "iter__", "draw__"), (".chain", ".iteration", ".draw"), ("chain", "draw")],
)
def test_index_columns_arrange_the_rows_as_chains(index_names):
    frame = pd.DataFrame(DRAWS.reshape(-1, 2), columns=["mu", "theta.1"])
    indices = frame.index // 500, frame.index % 500, frame.index
    frame = frame.assign(**dict(zip(index_names, indices, strict=False)), lp__=-(frame["mu"] ** 2))
    frame.sample(frac=1, random_state=1).to_csv("draws.csv")
    assert_matches_chains(as_json("summarize", "draws.csv"), DRAWS)
    pd.concat([frame, frame]).to_csv("draws.csv")
    assert_refused(f"several rows have the same {index_names[0]!r}", "draws.csv")
