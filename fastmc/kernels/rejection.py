"""The sink of rejection sampling: it keeps each candidate with a chance set by the density."""

from typing import NamedTuple

from .block import BLOCK, Block
from .exponential import exp
from .generator import fill_uniform
from .jit import Floats, Integers, inline, sink, summing
from .machine import as_bits, lowest_bit, unsigned
from .numba_internals import stack_array
from .vectors import PACK, WORD, pack_marked, sign_bits

#: A chance may exceed 1 by this much, for rounding, before the bound counts as too low.
LARGEST_CHANCE = 1.0 + 1e-9


class Sieve(NamedTuple):
    """One task's settings and record. The chance of a candidate is density / (bound · proposal)."""

    log: bool  #: whether the function gives the log of the density
    flat: bool  #: whether the proposal is uniform: then the block has no weights
    log_factor: float  #: -log(bound), less the log of a flat proposal's density
    first: int  #: the number of the task's first candidate
    accepted: Floats  #: a row for each axis, with room for all of the task's candidates
    ends: Integers  #: 0, and after each block the number accepted so far
    chances: Floats  #: the sum of each block's chances


@summing
def _compare(chance: Floats, scale: float, uniform: Floats) -> tuple[float, bool]:
    """Subtracts the chances from the uniforms. Returns their sum, and whether all were valid."""
    total, highest_bits = 0.0, unsigned(0)
    for i in range(BLOCK):
        scaled = chance[i] * scale + 0.0  # which turns -0.0 into 0.0
        total += scaled
        uniform[i] -= scaled
        highest_bits = max(highest_bits, unsigned(as_bits(scaled)))  # negatives and NaN are high
    return total, bool(highest_bits <= unsigned(as_bits(LARGEST_CHANCE)))


@inline
def _keep(x: Floats, margin: Floats, few: bool, accepted: Floats, kept: int) -> int:
    if few:
        for start in range(0, BLOCK, WORD):
            hits = sign_bits(margin, start)
            while hits:
                accepted[unsigned(kept)] = x[unsigned(start + lowest_bit(hits))]
                kept, hits = kept + 1, hits & (hits - 1)
    else:
        for start in range(0, BLOCK, PACK):
            kept = pack_marked(x, margin, start, accepted, kept)
    return kept


@sink
def sieve_block(sieve: Sieve, block: Block, first: int, count: int) -> bool:
    """Sifts a whole block, or refuses it if a chance is not between 0 and 1."""
    density, log_weight, log_factor = block.y[0], block.log_weight, sieve.log_factor
    chance, scale, margin = stack_array(BLOCK), 1.0, stack_array(BLOCK)
    if sieve.log:
        for i in range(BLOCK):
            chance[i] = exp(density[i] + log_weight[i] + log_factor)
    elif sieve.flat and abs(log_factor) < 700.0:
        chance, scale = density, exp(log_factor)
    else:
        for i in range(BLOCK):
            root = exp(0.5 * (log_weight[i] + log_factor))
            chance[i] = density[i] * root * root
    fill_uniform(block.lanes, margin)
    total, valid = _compare(chance, scale, margin)
    if valid:
        number, few = (first - sieve.first) // BLOCK, total < BLOCK / 16
        for axis in range(len(block.x)):
            kept = _keep(block.x[axis], margin, few, sieve.accepted[axis], sieve.ends[number])
        sieve.ends[number + 1], sieve.chances[number] = kept, total
    return valid
