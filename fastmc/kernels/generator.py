"""xoshiro256++ (Blackman and Vigna 2021) in independent lanes, which advance side by side.

A stream takes one number from each lane in turn. Its state is four rows of `LANES` words.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import Floats, inline, kernel
from .machine import as_float, unsigned

type Words = NDArray[np.uint64]

LANES = 32

#: Uniforms are drawn in multiples of this, so that the state stays in registers for four steps.
BATCH = 4 * LANES

# The increment and the multipliers of SplitMix64 (Steele, Lea and Flood 2014).
GOLDEN = 0x9E3779B97F4A7C15
MIX_1, MIX_2 = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB

_u64 = np.uint64  # mixed with a signed integer, an unsigned one would become a float
_ONE_BITS = 0x3FF0000000000000


@inline
def _mix(z: Any) -> Any:
    z = (z ^ (z >> _u64(30))) * _u64(MIX_1)
    z = (z ^ (z >> _u64(27))) * _u64(MIX_2)
    return z ^ (z >> _u64(31))


@kernel
def seed_lanes(key: Words, chunk: int, lanes: Words) -> None:
    """Starts the stream of a chunk. For one 256-bit key, no two lanes of any chunks start alike."""
    for word in range(4):
        offset, mask = key[word], key[(word + 1) % 4]
        for lane in range(LANES):
            counter = _u64(chunk * LANES + lane)
            lanes[word * LANES + lane] = _mix(_mix(offset + counter * _u64(GOLDEN)) ^ mask)


@inline
def _rotate(word: Any, bits: int) -> Any:
    return (word << _u64(bits)) | (word >> _u64(64 - bits))


@inline
def as_uniform(k: Any) -> float:
    """(k + ½) / 2**52, for an unsigned k of 52 bits."""
    return as_float(k | _u64(_ONE_BITS)) - (1.0 - 2.0**-53)


@kernel
def fill_uniform(lanes: Words, out: Floats) -> None:
    """Fills `out`, a whole number of batches, with values (k + ½) / 2**52: never 0 or 1."""
    for batch in range(len(out) // BATCH):
        for lane in range(LANES):
            a, b = lanes[lane], lanes[LANES + lane]
            c, d = lanes[2 * LANES + lane], lanes[3 * LANES + lane]
            for step in range(BATCH // LANES):
                bits = _rotate(a + d, 23) + a
                a, b, c, d = a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << _u64(17)), _rotate(b ^ d, 45)
                out[unsigned(batch * BATCH + step * LANES + lane)] = as_uniform(bits >> _u64(12))
            lanes[lane], lanes[LANES + lane] = a, b
            lanes[2 * LANES + lane], lanes[3 * LANES + lane] = c, d
