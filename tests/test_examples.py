"""The scripts in examples/ run, and print the figures that are known exactly."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
PRINTED = {
    "a_coin": ["0.886719", "0.169233", "-0.759524", "0.416960", "0.572062084", "0.575739215"],
    "counting_fibres": ["-74.9098161", "-75.1106509", "24.91 ± 1.041"],
    "two_rates": ["Gamma(24, rate=49)", "Gamma(34, rate=58)", "= 0.75"],
    "priors_converge": ["0.1000    0.9000  0.8000", "0.0002"],
    "batting_averages": ["0.3502", "0.2895"],
    "a_prior_for_a_prior": ["variance 2.0"],
}


@pytest.fixture
def printed(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", PRINTED)
def test_examples(name, printed):
    text = printed(name)
    assert [figure for figure in PRINTED[name] if figure not in text] == []


def test_examples_on_published_data(printed, data_folder):
    assert "a=101.359, b=287.317" in printed("batting_averages", data_folder / "lahman_career.csv")
    text = printed("published_groups", data_folder)
    for figure in "a=210.551", "0.2109", "shape = 0.697169", "mu = 4.39682":
        assert figure in text
