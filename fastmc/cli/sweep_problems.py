"""What `fastmc sweep` runs at each point."""

import dataclasses
import functools
import inspect
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

import fastmc as fm

from ..engine import arguments, signatures
from ..estimators.methods import METHODS
from ..sweeps.grid import Grid
from ..sweeps.outcomes import columns_of
from . import notation

_STATING = "dists", "lower", "upper", "proposal"
_STORED_OPTIONS = "dist", "lower", "upper", "proposal", "method", "n", "rtol", "atol", "backend"
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!\s*(?:\(|=[^=]))")  # but no callee or keyword


def point_function(
    text: str, grid: dict[str, list[Any]], given: dict[str, Any]
) -> Callable[..., Any]:
    given = {name: value for name, value in given.items() if value not in (None, (), "auto")}
    stated = {name: given.pop(name) for name in _STATING if name in given}
    if stated and stated.keys() - {"proposal"} not in ({"dists"}, {"lower", "upper"}):
        raise ValueError("give either --dist, or both --lower and --upper")
    if given and not stated:
        raise ValueError(f"--{next(iter(given))} needs --dist, or --lower and --upper")
    if stated and "x" in grid:
        raise ValueError("--over cannot name x, which is the draw")
    variables = ("x", *sorted(grid)) if stated else tuple(sorted(grid))
    try:
        f = notation.function(text, variables)
    except ValueError as error:
        if "unknown name 'x'" in str(error):
            raise ValueError("an expression in x needs --dist, or --lower and --upper") from None
        raise
    elsewhere = _names_in(stated)
    if notation.is_expression(f):
        _check_grid(grid, used=elsewhere | set(_NAME.findall(text)))
    if not stated:
        return Formula(f) if notation.is_expression(f) else f
    own = signatures.get_signature(f).parameters
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in own.values())
    taken = sorted(name for name in grid if name in own or name not in elsewhere or takes_any)
    signatures.check_names("the function", f, taken, None)
    arguments.choice("method", given.get("method", "auto"), METHODS)
    estimation = Estimation(f, taken, stated, given)
    estimation.solver({name: values[0] for name, values in grid.items()})  # before a store is made
    return estimation


def _names_in(options: dict[str, Any]) -> set[str]:
    return set(_NAME.findall(repr([*options.values()])))


def _check_grid(grid: dict[str, list[Any]], used: set[str]) -> None:
    """An expression must use every parameter, and can use only numbers."""
    if unused := grid.keys() - used:
        raise ValueError(f"--over names {min(unused)}, which is not in the expression")
    for value in itertools.chain(*grid.values()):
        if not isinstance(value, int | float):
            raise ValueError(f"--over must have numbers for an expression, not {value!r}")


class Formula:
    """An expression of the parameters alone."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.f = f
        self.__signature__ = inspect.signature(f)

    def __call__(self, **point: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.f(**{name: np.float64(value) for name, value in point.items()})


@dataclasses.dataclass(frozen=True)
class Estimation:
    """An integral or a mean. All points get the sweep's own seed, so that curves are smooth."""

    func: Callable[..., Any]
    taken: list[str]  #: the parameters that it gets
    texts: dict[str, Any]  #: of the options that may name parameters too
    options: dict[str, Any]

    def get_fingerprint_entries(self) -> dict[str, Any]:
        """Return the function and each option apart, so that a store can name what changed."""
        values = self.texts | self.options | {"dist": self.texts.get("dists")}
        options = {f"the option --{name}": values.get(name) for name in _STORED_OPTIONS}
        return {"the function": (self.func, self.taken)} | options

    def solver(self, point: dict[str, Any]) -> Callable[..., Any]:
        texts, more = self.texts, dict(self.options)
        if "proposal" in texts:
            more["proposal"] = notation.distribution("--proposal", texts["proposal"], point)
        if "dists" in texts:
            return functools.partial(
                fm.expect, dist=notation.axes("--dist", texts["dists"], point), **more
            )
        more |= {
            name: notation.numbers(f"--{name}", texts[name], point) for name in ("lower", "upper")
        }
        return functools.partial(fm.integrate, **more)

    def __call__(self, rng: Any, **point: Any) -> Any:
        f = functools.partial(self.func, **{name: self.passed(point[name]) for name in self.taken})
        return self.solver(point)(f, rng=rng.bit_generator.seed_seq.entropy)

    def passed(self, value: Any) -> Any:
        """An expression's numbers are all floats, so that none wraps around."""
        return np.float64(value).tolist() if notation.is_expression(self.func) else value


def on_shared_draws(run: Any, grid: dict[str, list[Any]], **more: Any) -> Any:
    if not isinstance(run, Estimation):
        raise ValueError("--shared needs --dist, or --lower and --upper")
    if grid.keys() & _names_in(run.texts):
        raise ValueError("with --shared, the parameters can stand only in the function")
    over = {name: run.passed(values) for name, values in grid.items()}
    estimate = run.solver({})(run.func, over=over, **more)
    laid, columns = Grid.of(grid), columns_of(estimate)
    cells = [
        np.reshape(column, (len(laid.points), *np.shape(column)[len(grid) :])).tolist()
        if isinstance(column, list)
        else [column] * len(laid.points)
        for column in columns.values()
    ]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    return fm.Sweep(laid, rows, estimate.seed)
