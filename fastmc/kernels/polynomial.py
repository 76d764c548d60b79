"""Polynomials that stand in for functions, as straight-line code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.polynomial import chebyshev

from .machine import emit_muladd

_FOLDED_TERMS = 16


def _economized(term: Callable[[int], float], terms: int, domain: tuple[float, float]) -> Any:
    """Folds the first terms left out into those kept, through Chebyshev's polynomials (Lanczos)."""
    series = np.array([term(k) for k in range(terms + _FOLDED_TERMS)])
    left_out = np.polynomial.Polynomial(np.concatenate([np.zeros(terms), series[terms:]]))
    nearest = left_out.convert(domain, kind=np.polynomial.Chebyshev).truncate(terms)
    return series[:terms] + nearest.convert(kind=np.polynomial.Polynomial).coef


def _compiled(coefficients: Callable[[], Any], scale: float = 1.0, shift: float = 0.0) -> Any:
    """Returns, for compiled code, the polynomial in `scale * x + shift`.

    The even and the odd powers each get Horner's rule in x², which halves the chain of operations
    that wait for one another.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,), terms = values, coefficients().tolist()
        if (scale, shift) != (1, 0):
            x = emit_muladd(builder, x, x.type(scale), x.type(shift))
        square = builder.fmul(x, x)

        def horner(kept: list[float]) -> Any:
            first = x.type(kept[0])
            return emit_muladd(builder, horner(kept[1:]), square, first) if kept[1:] else first

        return emit_muladd(builder, horner(terms[1::2]), x, horner(terms[::2]))

    return intrinsic(lambda typing_context, x: (types.float64(types.float64), generate))


def series(
    term: Callable[[int], float], terms: int, domain: tuple[float, float]
) -> Callable[[float], float]:
    """Returns, for compiled code, nearly the best fit on `domain` to the sum of term(k) x**k."""
    return _compiled(lambda: _economized(term, terms, domain))


def interpolant(
    function: Callable[[float], float], terms: int, domain: tuple[float, float]
) -> Callable[[float], float]:
    """Likewise for any smooth function, by least squares at many of Chebyshev's points."""
    centre, reach = (domain[0] + domain[1]) / 2, (domain[1] - domain[0]) / 2

    def coefficients() -> Any:
        nodes = chebyshev.chebpts1(20 * terms)
        values, fit = np.array([function(centre + reach * node) for node in nodes]), np.zeros(terms)
        for _ in range(2):  # the second round takes out the rounding of the first
            fit += chebyshev.chebfit(nodes, values - chebyshev.chebval(nodes, fit), terms - 1)
        return chebyshev.cheb2poly(fit)

    return _compiled(coefficients, 1 / reach, -centre / reach)
