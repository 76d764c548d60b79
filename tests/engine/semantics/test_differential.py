"""Generated functions give the same results compiled and interpreted, or both raise.

`FASTMC_PROGRAM_COUNT=5000` makes a long run.
"""

import os

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings

from tests.engine.semantics.comparison import compare_backends, create_keys
from tests.engine.semantics.programs import generate_programs

PROGRAM_COUNT = int(os.environ.get("FASTMC_PROGRAM_COUNT", 25))

_rng = np.random.default_rng(1)
POINTS = np.hstack(
    [
        _rng.integers(-16, 17, (4, 40)) / 4,
        np.vstack(
            [
                _rng.choice([0, -0.5, 1, 33, -64], (2, 40)),
                _rng.choice([0, 1, -1, 3, 63, 64, 2**31, -(2**33)], (2, 40)),
            ]
        ),
    ]
)


def use_program_count(count):
    """Shrinking would compile hundreds of functions."""
    return settings(
        max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )


@use_program_count(PROGRAM_COUNT * 4 // 5)
@given(generate_programs(is_simulation=False))
def test_functions_of_a_draw(source):
    compare_backends(source, POINTS)


@use_program_count(PROGRAM_COUNT // 5)
@given(generate_programs(is_simulation=True))
def test_simulations(source):
    compare_backends(source, create_keys(40), is_simulation=True)
