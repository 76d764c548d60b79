"""Control variates: functions of known mean, whose errors predict that of `f`."""

from typing import Any

import numpy as np

from ..engine import arguments, functions, signatures
from ..engine.block_function import BlockFunction
from ..engine.stacked import Stacked
from ..kernels.jit import Floats
from .problem import Problem

#: Each takes a degree of freedom from some thirty replicates.
MOST_CONTROLS = 12

ROUNDING = 1e-15  # what is left of a variance that the controls explain in full


def joined(
    own: BlockFunction, problem: Problem, draws: Floats, backend: str
) -> tuple[BlockFunction, Floats]:
    """Returns `own` with the controls after its results, and the controls' means."""
    pairs = [] if problem.controls is None else problem.controls
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(p, list | tuple) and len(p) == 2 for p in pairs
    ):
        raise TypeError("controls must be a list of pairs, such as [(function, known value)]")
    if not pairs:
        return own, np.empty(0)
    if len(pairs) > MOST_CONTROLS:
        raise ValueError(f"controls may have {MOST_CONTROLS} entries, not {len(pairs)}")
    stack, known = [own], []
    for i, (control, value) in enumerate(pairs):
        name, args = f"controls[{i}]", () if _takes_a_draw_alone(control) else problem.args
        stack.append(
            functions.prepare(name, control, args, draws, listed=problem.listed, backend=backend)
        )
        if stack[-1].value:
            raise TypeError(f"{name} must return one number, not {stack[-1].results}")
        known.append(arguments.real(f"the known value of {name}", value) / problem.scale)
    return Stacked(stack), np.array(known)


def _takes_a_draw_alone(function: Any) -> bool:
    try:
        signatures.get_signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # a built-in without a signature
        pass
    return True


def fit(covariances: Floats, variances: Floats) -> tuple[Floats, Floats, int]:
    """Least squares, from each result's covariance with each control, and its own variance.

    Returns the coefficients for the results of `f`, their variance that is left, and the number of
    controls that tell anything: a constant or a repeat does not.
    """
    own = len(variances) - covariances.shape[1]
    sds = np.sqrt(np.where(variances[own:] > 0, variances[own:], np.inf))
    correlations = covariances[own:] / np.outer(sds, sds)
    scaled, _, rank, _ = np.linalg.lstsq(correlations, (covariances[:own] / sds).T, rcond=1e-12)
    coefficients = scaled.T / sds
    left = variances[:own] - (coefficients * covariances[:own]).sum(axis=1)
    return coefficients, np.maximum(left, ROUNDING * variances[:own]), int(rank)
