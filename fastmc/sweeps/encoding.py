"""Converts between the JSON cells of a store and Python values, and validates what is read."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..engine.fingerprint import Fingerprint
from ..engine.streams import Seed
from .outcomes import Outcome


class InvalidContentError(Exception):
    """A cell of a store does not hold what the format prescribes."""


class Header(NamedTuple):
    """The table `facts`: what all points of a store have in common."""

    seed: Seed
    fingerprint: Fingerprint | None  #: None in format 1


def encode_seed(seed: Seed) -> Any:
    if isinstance(seed, int):
        return seed
    return {"entropy": np.asarray(seed.entropy).tolist(), "spawn_key": [*map(int, seed.spawn_key)]}


def encode_header(header: Header) -> list[tuple[str, str]]:
    """Return the rows of the table `facts`."""
    facts = {"seed": encode_seed(header.seed), "fingerprint": header.fingerprint}
    return [(name, json.dumps(value, sort_keys=True)) for name, value in facts.items()]


def decode_header(rows: Iterable[tuple[str, Any]], format_version: int) -> Header:
    cells = dict(rows)
    seed = _decode_seed(_decode_cell(cells.get("seed"), int | dict, "the seed"))
    if format_version == 1:
        return Header(seed, None)
    fingerprint = _decode_cell(cells.get("fingerprint"), dict, "the fingerprint")
    if set(map(type, fingerprint.values())) != {str}:
        raise InvalidContentError("the fingerprint is not an object of strings")
    return Header(seed, fingerprint)


def decode_points(rows: Iterable[tuple[Any, Any, Any]]) -> dict[str, Outcome]:
    outcomes = {}
    for key, result, warnings in rows:
        _decode_cell(key, dict, "a point's key")
        outcomes[key] = outcome = Outcome(
            _decode_cell(result, dict, "a point's result"),
            _decode_cell(warnings, list, "a point's list of warnings"),
        )
        if not all(type(pair) is list and len(pair) == 2 for pair in outcome.warnings):
            raise InvalidContentError(f"the warnings of the point {key} are not pairs")
    return outcomes


def _decode_seed(encoded: Any) -> Seed:
    match encoded:
        case int() if encoded >= 0:
            return encoded
        case {"entropy": entropy, "spawn_key": list(spawn_key)} if all(
            type(word) is int and word >= 0
            for word in [*(entropy if type(entropy) is list else [entropy]), *spawn_key]
        ):
            return np.random.SeedSequence(entropy, spawn_key=spawn_key)
    raise InvalidContentError(f"the seed {encoded} is not valid")


def _decode_cell(cell: Any, expected_type: Any, description: str) -> Any:
    try:
        value = json.loads(cell) if isinstance(cell, str) else None
    except json.JSONDecodeError as error:
        raise InvalidContentError(f"{description} is not valid JSON: {error}") from None
    if not isinstance(value, expected_type):
        raise InvalidContentError(f"{description} is missing or has the wrong type")
    return value
