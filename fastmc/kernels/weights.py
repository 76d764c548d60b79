"""Importance weights, which stay logarithms until they meet the values."""

from .block import Block
from .exponential import exp
from .jit import interleaved


@interleaved
def weigh(block: Block, count: int) -> None:
    """Multiplies the values by exp(log_weight), in two halves: the whole may be out of range.

    The first entry leaves that half in the place of the logarithm, for the entries after it.
    """
    roots = block.log_weight
    if block.entry[0] == 0:
        for i in range(count):
            roots[i] = exp(0.5 * roots[i])
    for result in range(len(block.y)):
        values = block.y[result]
        for i in range(count):
            values[i] = values[i] * roots[i] * roots[i]
