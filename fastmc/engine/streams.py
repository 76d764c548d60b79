"""From the `rng` that a user passes to the key of a run's random streams."""

import numbers
import secrets
from typing import Any

import numpy as np

from ..kernels.generator import Words

type Seed = int | np.random.SeedSequence
type Rng = Seed | np.random.Generator | np.random.BitGenerator | None

_SEED_BITS = 53  # so that a seed survives programs that read JSON numbers as floats


def seed_of(rng: Any) -> Seed:
    """Returns a seed that repeats the run when it is passed as `rng`. A generator is advanced."""
    if rng is None:
        return secrets.randbits(_SEED_BITS)
    if (type(rng) is int and rng >= 0) or isinstance(rng, np.random.SeedSequence):
        return rng
    if isinstance(rng, np.random.Generator | np.random.BitGenerator):
        return int(np.random.default_rng(rng).integers(2**_SEED_BITS))
    try:
        if isinstance(rng, numbers.Integral) and int(rng) >= 0:
            return int(rng)
        return np.random.SeedSequence(rng)
    except (TypeError, ValueError) as error:
        expected = "a non-negative integer, a SeedSequence or a Generator"
        raise type(error)(f"rng must be {expected}, not {rng!r}") from None


def key_of(seed: Seed) -> Words:
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return sequence.generate_state(4, np.uint64).view(np.uint64)
