import csv
import math
from pathlib import Path

import pytest

import fastmc as fm
from tests.cli.running import as_json, run

TABLE = 'id,name,hits,tries\n007,"Díaz, J.",0,4\n0012,=1+1,12,80\n1e3,-5,30,90\n+44 20,@me,45,100\n'
SHRINK = "shrink", "binomial", "in.csv", "--successes", "hits", "--trials", "tries"


@pytest.fixture(autouse=True)
def _beside_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(TABLE, "utf-8")


@pytest.mark.parametrize(
    ("words", "mean"),
    [
        ("binomial 6 10", 7 / 12),
        ("binomial 6 10 --prior jeffreys", 6.5 / 11),
        ("binomial 6 10 --prior Beta(7,21)", 13 / 38),
        ("binomial 1 0 1 --trials 1 --prior flat", 3 / 5),
        ("binomial in.csv --successes HITS --trials tries", 88 / 276),
        ("poisson 23 --exposure 48 --prior Gamma(1,rate=1)", 24 / 49),
        ("poisson 2 5 --prior jeffreys", 3.75),
        ("poisson in.csv --column hits --exposure tries --prior Uniform(0,100)", 88 / 274),
        ("normal -4 -5 -7 --sd 1 --prior Normal(0,1)", -4),
        ("normal 0 --sd 1 --prior Uniform(0,50)", math.sqrt(2 / math.pi)),
        ("normal in.csv --column hits --sd 2", 87 / 4),
    ],
)
def test_posterior(words, mean):
    assert as_json("posterior", *words.split())["mean"] == pytest.approx(mean, rel=1e-10)


@pytest.mark.parametrize("cells", [("12 kg", "9 kg", "7 kg"), ("NA", "9", "NA")])
def test_row_numbers_do_not_stand_in_for_a_spoilt_column(cells):
    Path("in.csv").write_text("id,mass\n1,{}\n2,{}\n3,{}\n".format(*cells))
    result = run("posterior", "normal", "in.csv", "--sd", "1")
    assert result.exit_code == 1
    assert "'id' only counts the rows" in result.stderr


def test_a_column_beside_dates_needs_no_name():
    Path("in.csv").write_text("day,mass\n2024-01-05,12\n2024-01-06,9\n2024-01-07,6\n")
    assert as_json("posterior", "normal", "in.csv", "--sd", "1")["mean"] == pytest.approx(9)


def test_posterior_prints_and_plots():
    result = run("posterior", "binomial", "6", "10", "--plot", "coin.png")
    assert all(text in result.stdout for text in ("Beta(7, 5)", "0.6 ± 0.1549", "-2.39789527"))
    assert Path("coin.png").read_bytes().startswith(b"\x89PNG")


def test_shrink_gives_the_librarys_answers():
    fit, record = fm.bayes.shrink_binomial([0, 12, 30, 45], [4, 80, 90, 100]), as_json(*SHRINK)
    assert record["groups"]["mean"] == fit.groups.mean().tolist()
    assert f"{fit.groups.interval()[1][0]:.4g}" in run(*SHRINK, "--plot", "groups.svg").stdout
    assert Path("groups.svg").exists()
    rates = as_json(
        "shrink",
        "poisson",
        "in.csv",
        "--counts",
        "hits",
        "--exposure",
        "tries",
        "--prior",
        "Gamma(1, rate=1)",
    )
    assert rates["groups"]["mean"] == pytest.approx([1 / 5, 13 / 81, 31 / 91, 46 / 101])
    hyperprior = "--hyperprior", "Normal(0, 50)", "--hyperprior", "Exponential(0.1)"
    effects = as_json(
        "shrink", "normal", "in.csv", "--effects", "hits", "--stderrs", "9", *hyperprior
    )
    fit = fm.bayes.shrink_normal(
        [0, 12, 30, 45], 9, hyperprior=(fm.Normal(0, 50), fm.Exponential(0.1))
    )
    assert effects["log_evidence"] == fit.log_evidence


def test_the_other_columns_come_back_as_text():
    run(*SHRINK, "--prior", "Beta(1, 1)", "-o", "out.csv")
    header, *rows = csv.reader(Path("out.csv").read_text("utf-8").splitlines())
    assert header[:6] == ["id", "name", "hits", "tries", "raw_estimate", "posterior_mean"]
    kept = [["007", "Díaz, J."], ["0012", "'=1+1"], ["1e3", "-5"], ["'+44 20", "'@me"]]
    assert [row[:2] for row in rows] == kept
    assert [float(row[5]) for row in rows] == [1 / 6, 13 / 82, 31 / 92, 46 / 102]
    again = run(*SHRINK[:2], "out.csv", *SHRINK[3:], "-o", "-").stdout.splitlines()
    assert "posterior_mean,posterior_std" in again[0]
    assert "posterior_mean_2,posterior_std_2" in again[0]


def test_lines_that_need_no_change_are_copied():
    lines = ["#,name,hits,tries,kind", '1, "Big" Al,1,2,"a;=1"', '2,"007",3,9,average']
    Path("in.csv").write_text("\n".join(lines), "utf-8")
    written = run(*SHRINK, "-o", "-").stdout.splitlines()
    assert [line.rsplit(",", 5)[0] for line in written] == lines


def test_the_printed_table_has_the_digits_that_differ():
    Path("in.csv").write_text("y,se\n10001.1,0.2\n10001.9,0.2\n10003.2,0.3\n", "utf-8")
    words = "--effects", "y", "--stderrs", "se", "--prior", "Normal(10002, 0.2)"
    assert "10001.55" in run("shrink", "normal", "in.csv", *words).stdout


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
def test_the_table_keeps_its_separator_decimal_mark_and_bytes(encoding):
    text = "Saison 2024\r\n\r\nGröße;hits;tries;Name\r\n1,50;1;2;Müller\r\n;;;\r\n2,25;3;6;Öz\r\n"
    Path("in.csv").write_bytes(text.encode(encoding))
    run(*SHRINK, "--prior", "Beta(1, 1)", "-o", "out.csv")
    lines = Path("out.csv").read_bytes().decode(encoding).splitlines()
    assert [line.split(";")[:6] for line in lines] == [
        ["Größe", "hits", "tries", "Name", "raw_estimate", "posterior_mean"],
        ["1,50", "1", "2", "Müller", "0,5", "0,5"],
        ["2,25", "3", "6", "Öz", "0,5", "0,5"],
    ]


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        ("hits,tries\n1,2\n\n9,5\n", SHRINK, "in.csv: line 4: successes must not exceed trials"),
        ("hits,tries\n1,2\n-1,5\n", SHRINK, "line 3: successes must be a whole number"),
        ("hits,tries\n1,2\nmany,5\n1,3\n", SHRINK, "line 3, column 'hits'"),
        ("day;hits;tries\n1.02;12;1.200\n2.02;20;950\n", SHRINK, "decimals or thousands"),
        (TABLE, (*SHRINK[:-1], "-3"), "trials must be a whole number"),
        (TABLE, (*SHRINK, "--hyperprior", "Exponential(1)"), "hyperprior"),
    ],
)
def test_a_failed_run_names_the_cause_and_leaves_the_output(table, words, message):
    Path("in.csv").write_text(table, "utf-8")
    Path("out.csv").write_text("mine", "utf-8")
    result = run(*words, "-o", "out.csv")
    assert (result.exit_code, Path("out.csv").read_text("utf-8")) == (1, "mine")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("posterior binomial 6", "give SUCCESSES and TRIALS"),
        ("posterior binomial 11 10", "11 in 10"),
        ("posterior poisson nowhere.csv", "a file that exists"),
        ("posterior poisson in.csv", "name one with --column"),
        ("posterior poisson 3 --prior 5", "prior must be one distribution"),
        ("posterior binomial in.csv --successes tries --trials hits", "line 2: successes"),
    ],
)
def test_bad_posterior_input(words, message):
    result = run(*words.split())
    assert result.exit_code == 1
    assert message in result.stderr
