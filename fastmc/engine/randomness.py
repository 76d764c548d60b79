"""Finds the random generators that a user's function has besides those that fastmc gives it."""

import pickle
import random
from typing import Any, NamedTuple

import numpy as np

from .fingerprint import Fingerprinter
from .fingerprint.state import GLOBAL_GENERATORS

_GENERATOR_TYPES = np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random
_GLOBAL_SEEDERS = np.random.seed, random.seed


class RandomSources(NamedTuple):
    """What a function's code and data reach. A library that it calls may use more."""

    generators: list[Any]
    creates_generator: bool
    uses_global_generator: bool
    seeds_global_generator: bool


def find_random_sources(f: Any, args: Any) -> RandomSources:
    reached: list[Any] = []
    Fingerprinter(visit=reached.append).add("the function", (f, args))
    seeds = any(value is seeder for value in reached for seeder in _GLOBAL_SEEDERS)
    owners = [value.__self__ for value in reached if callable(value) and hasattr(value, "__self__")]
    return RandomSources(
        generators=[
            value
            for value in reached
            if isinstance(value, _GENERATOR_TYPES) and not isinstance(value, random.SystemRandom)
        ],
        creates_generator=any(value is np.random.default_rng for value in reached),
        uses_global_generator=seeds or any(a is b for a in owners for b in GLOBAL_GENERATORS),
        seeds_global_generator=seeds,
    )


def get_global_state() -> tuple[bytes, Any]:
    """Return a comparable snapshot of the global generators of NumPy and `random`."""
    return pickle.dumps(np.random.get_state(legacy=False)), random.getstate()  # noqa: NPY002


def set_global_state(state: tuple[bytes, Any]) -> None:
    np.random.set_state(pickle.loads(state[0]))  # noqa: NPY002
    random.setstate(state[1])


def draws_random_numbers(f: Any, args: Any, run: Any) -> bool:
    """Return whether `f` creates a generator, or advances one during `run()`."""
    sources = find_random_sources(f, args)
    before = get_global_state(), pickle.dumps(sources.generators)
    run()
    has_advanced = before != (get_global_state(), pickle.dumps(sources.generators))
    return has_advanced or sources.creates_generator or sources.uses_global_generator
