"""A tensor train at one point: the product of a matrix for each axis."""

import numpy as np

from ..kernels.block import Block
from ..kernels.surrogate import PARTS, Train


def fill_baseline(train: Train, block: Block, count: int) -> None:
    for i, point in enumerate(block.x.T[:count].tolist()):
        product = np.ones(1)
        for u, rank, root in zip(point, train.ranks, train.roots, strict=True):
            found = ~root
            while found < 0:
                part, u = divmod(u * PARTS, 1)
                found = train.splits[~found * PARTS + int(part)]
            terms = train.coefficients[found : found + rank].swapaxes(0, 1)
            product = product[:rank] @ np.polynomial.polynomial.polyval(u, terms)
        block.baseline[i] = product[0] * np.exp(block.log_weight[i]) - train.mean
