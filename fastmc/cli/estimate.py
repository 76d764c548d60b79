"""`fastmc integrate` and `fastmc expect`."""

import functools
from typing import Any

import click

import fastmc as fm

from . import options
from .commands import Command
lazy from . import notation
lazy from .comparison import compare

_options = options.together(
    options.accuracy,
    click.option(
        "--method",
        "methods",
        multiple=True,
        metavar="NAME",
        help="auto, plain, antithetic, stratified, lhs, sobol, vegas or grid. Repeat to compare.",
    ),
    click.option(
        "--control",
        "controls",
        multiple=True,
        metavar="FUNCTION=VALUE",
        help="A control variate and its known value, such as x**2=1. It may be repeated.",
    ),
    click.option(
        "--proposal",
        "proposals",
        multiple=True,
        metavar="DIST",
        help="Draw from this, for importance sampling. Repeat it to compare several.",
    ),
    click.option("--exact", metavar="NUMBER", help="The true value, to print and to draw."),
    options.plot("Save the convergence traces and their standard errors."),
    options.run,
    options.as_json,
)


@click.command(cls=Command)
@click.argument("function")
@click.argument("lower")
@click.argument("upper")
@_options
def integrate(function: str, lower: str, upper: str, **settings: Any) -> None:
    """Integrate a function between limits.

    FUNCTION is an expression in x, or model.py:function. In several dimensions the limits have
    commas, and the expression reads x[0], x[1] and so on.

    \b
    fastmc integrate "x**2" 0 3 -n 1e7 --seed 1
    fastmc integrate "exp(-x**2)" -inf inf --rtol 1e-8
    fastmc integrate "x[0] * sin(x[1])" 0,0 1,pi
    """
    limits = notation.numbers("LOWER", lower), notation.numbers("UPPER", upper)
    solve = functools.partial(fm.integrate, notation.function(function), *limits)
    title = f"Integral of {function} from {lower} to {upper}"
    compare(solve, title, **settings)


@click.command(cls=Command)
@click.argument("function")
@click.option(
    "--dist",
    "dists",
    multiple=True,
    required=True,
    metavar="DIST",
    help="The distribution of x. Repeat it for independent axes x[0], x[1] and so on.",
)
@_options
def expect(function: str, dists: tuple[str, ...], **settings: Any) -> None:
    """Estimate an expectation or a probability.

    FUNCTION is an expression in x, or model.py:function.

    \b
    fastmc expect "x > 3" --dist "Normal(0, 1)" --proposal "Normal(4, 1)"
    fastmc expect "x[1] > x[0]" --dist "Beta(4, 8)" --dist "Beta(7, 5)"
    """
    dist = notation.axes("--dist", dists)
    solve = functools.partial(fm.expect, notation.function(function), dist)
    compare(solve, f"E[{function}] under {', '.join(dists)}", **settings)
