"""Runs the command in this process."""

import json

import pytest
from click.testing import CliRunner

from fastmc.cli import main


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def as_json(*words):
    result = run(*words, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)
