"""The Catalan-weighted sum, term by term."""

from ..kernels.jit import Floats


def add_terms(heads: Floats, flips: Floats, first: int, stop: Floats, sums: Floats) -> None:
    for j, (x, n) in enumerate(zip(heads.tolist(), flips.tolist(), strict=True)):
        total, shift, spread, weight = sums[j].tolist()
        for k in range(first, int(stop[j])):
            a, b = x + k, n - x + k
            offset = a / (a + b) - (x + 1) / (n + 2)
            total += weight
            shift += weight * offset
            spread += weight * (a * b / ((a + b) ** 2 * (a + b + 1)) + offset**2)
            weight *= 2 * a * b * (2 * k - 1) / ((a + b) * (a + b + 1) * (k + 1))
        sums[j] = total, shift, spread, weight
