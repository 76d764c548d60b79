"""Hands draws to ArviZ, which is an extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernels.jit import Floats


def to_arviz(draws: Floats, names: Sequence[str] | None, diverged: np.ndarray | None) -> Any:
    """`draws` has the shape (chain, draw) or (chain, draw, quantity).

    A name that cannot be that of a variable becomes a coordinate label, which may be any text.
    """
    try:
        import arviz
    except ImportError as error:
        raise ImportError(
            'to_arviz needs ArviZ: pip install arviz, or ".[arviz]" in a clone of fastmc'
        ) from error
    posterior, dims, coords = {"x": draws}, {}, {}
    if names:
        columns = dict(zip(names, np.moveaxis(np.atleast_3d(draws), 2, 0), strict=True))
        posterior = {name: column for name, column in columns.items() if _is_variable_name(name)}
        if labels := [name for name in names if name not in posterior]:
            variable, dimension = _make_unique("x", names), _make_unique("quantity", names)
            posterior[variable] = np.stack([columns[label] for label in labels], -1)
            dims, coords = {variable: [dimension]}, {dimension: labels}
    groups = {"posterior": posterior}
    if diverged is not None:
        groups["sample_stats"] = {"diverging": diverged}
    return arviz.from_dict(groups, dims=dims, coords=coords)


def _is_variable_name(name: str) -> bool:
    """Return False for the name of a dimension, and for one that a DataTree reads as a path."""
    return name not in ("chain", "draw", "", ".", "..") and "/" not in name


def _make_unique(name: str, reserved: Sequence[str]) -> str:
    while name in reserved:
        name += "_"
    return name
