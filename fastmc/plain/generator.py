"""SplitMix64 and xoshiro256++ as published, on Python's integers."""

from ..kernels.generator import GOLDEN, LANES, MIX_1, MIX_2, Words
from ..kernels.jit import Floats

MASK = 2**64 - 1


def mix(z: int) -> int:
    z &= MASK
    z = (z ^ z >> 30) * MIX_1 & MASK
    z = (z ^ z >> 27) * MIX_2 & MASK
    return z ^ z >> 31


def rotate(word: int, bits: int) -> int:
    return (word << bits | word >> 64 - bits) & MASK


def next_word(s: list[int]) -> int:
    """Advances the four words of one generator and returns its output."""
    result = rotate(s[0] + s[3] & MASK, 23) + s[0] & MASK
    shifted = s[1] << 17 & MASK
    s[2] ^= s[0]
    s[3] ^= s[1]
    s[1] ^= s[2]
    s[0] ^= s[3]
    s[2] ^= shifted
    s[3] = rotate(s[3], 45)
    return result


def seed_lanes(key: Words, chunk: int, lanes: Words) -> None:
    words = key.tolist()
    for lane in range(LANES):
        step = (chunk * LANES + lane) * GOLDEN
        lanes[lane::LANES] = [mix(mix(words[i] + step) ^ words[(i + 1) % 4]) for i in range(4)]


def fill_uniform(lanes: Words, out: Floats) -> None:
    states = lanes.reshape(4, LANES).T.tolist()
    out[:] = [((next_word(states[i % LANES]) >> 12) + 0.5) / 2**52 for i in range(len(out))]
    lanes.reshape(4, LANES).T[:] = states
