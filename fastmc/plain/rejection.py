"""Keep a candidate if U · bound · proposal < density."""

import numpy as np

from ..kernels.block import Block
from ..kernels.rejection import LARGEST_CHANCE, Sieve
from .variates import uniforms


def sieve_block(sieve: Sieve, block: Block, first: int, count: int) -> bool:
    number = (first - sieve.first) // count
    kept, total = sieve.ends[number], 0.0
    for i, u in enumerate(uniforms(block.lanes, count)):
        log_density = block.y[0, i] if sieve.log else np.log(block.y[0, i])
        chance = np.exp(log_density + block.log_weight[i] + sieve.log_factor)
        if not chance <= LARGEST_CHANCE:
            return False
        total += chance
        if u < chance:
            sieve.accepted[:, kept] = block.x[:, i]
            kept += 1
    sieve.ends[number + 1], sieve.chances[number] = kept, total
    return True
