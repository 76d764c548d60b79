"""The table that pairs every kernel with its twin."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import (
    block,
    catalan,
    condensing,
    cumulative,
    exponential,
    families,
    filtering,
    generator,
    inverse_table,
    inversion,
    learning,
    machine,
    metropolis,
    moments,
    multivariate,
    panels,
    peaks,
    points,
    quantiles,
    rejection,
    sources,
    special,
    storage,
    stream,
    surrogate,
    tables,
    tally,
    trigonometric,
    variates,
    walkers,
    weights,
)
from ..kernels.moves import between_modes, crank_nicolson, differential, directional, nuts
from . import catalan as plain_catalan
from . import cumulative as plain_cumulative
from . import filtering as plain_filtering
from . import generator as plain_generator
from . import moments as plain_moments
from . import multivariate as plain_multivariate
from . import panels as plain_panels
from . import peaks as plain_peaks
from . import points as plain_points
from . import quantiles as plain_quantiles
from . import rejection as plain_rejection
from . import surrogate as plain_surrogate
from . import tables as plain_tables
from . import variates as plain_variates

type Function = Callable[..., Any]

#: Stands for a twin that is the kernel's own source, interpreted.
OWN_SOURCE = None


def _from_cells(log_density: Function) -> Function:
    return lambda *arguments: plain_tables.draw_from_cells(twin(log_density), *arguments)


TWINS: dict[Function, Function | None] = {
    exponential.exp: np.exp,
    exponential.exp_singly: np.exp,
    exponential.exp2: np.exp2,
    exponential.exp10: functools.partial(np.power, 10.0),
    exponential.expm1: np.expm1,
    exponential.log: np.log,
    exponential.log1p: np.log1p,
    exponential.log2: np.log2,
    exponential.log10: np.log10,
    exponential.sinh: np.sinh,
    exponential.cosh: np.cosh,
    exponential.power: np.power,
    exponential.tanh: np.tanh,
    trigonometric.sin: np.sin,
    trigonometric.cos: np.cos,
    trigonometric.tan: np.tan,
    trigonometric.atan: np.arctan,
    special.erf: math.erf,
    special.erfc: math.erfc,
    special.lgamma: lambda x: math.inf if x <= 0 and x % 1 == 0 else math.lgamma(x),
    generator.seed_lanes: plain_generator.seed_lanes,
    generator.fill_uniform: plain_generator.fill_uniform,
    variates.fill_normal: plain_variates.fill_normal,
    variates.fill_exponential: plain_variates.fill_exponential,
    variates.fill_gamma: plain_variates.fill_gamma,
    variates.draw_uniform: OWN_SOURCE,
    variates.draw_normal: OWN_SOURCE,
    variates.draw_exponential: OWN_SOURCE,
    variates.draw_gamma: plain_variates.draw_gamma,
    variates.draw_beta: plain_variates.draw_beta,
    variates.draw_log_normal: OWN_SOURCE,
    variates.draw_student_t: plain_variates.draw_student_t,
    variates.draw_cauchy: OWN_SOURCE,
    stream.gamma: OWN_SOURCE,
    stream.beta: OWN_SOURCE,
    stream.poisson: OWN_SOURCE,
    stream.binomial: OWN_SOURCE,
    tables.pick_entries: plain_tables.pick_entries,
    tables.draw_listed: OWN_SOURCE,
    **{family.add: OWN_SOURCE for family in families.ALL},
    **{family.evaluate: OWN_SOURCE for family in families.ALL},
    **{family.store_each: OWN_SOURCE for family in families.ALL},
    **{family.draw_from_cells: _from_cells(family.log_density) for family in families.ALL},
    tables.invert_listed: OWN_SOURCE,
    quantiles.invert_uniform: OWN_SOURCE,
    quantiles.invert_exponential: OWN_SOURCE,
    quantiles.invert_cauchy: OWN_SOURCE,
    quantiles.invert_normal: plain_quantiles.invert_normal,
    quantiles.invert_log_normal: OWN_SOURCE,
    points.sobol: plain_points.sobol,
    points.latin_hypercube: plain_points.latin_hypercube,
    points.folded_lattice: plain_points.folded_lattice,
    points.smoothed_lattice: plain_points.smoothed_lattice,
    points.strata: plain_points.strata,
    points.mirrored: plain_points.mirrored,
    points.midpoints: plain_points.midpoints,
    points.stretch: plain_points.stretch,
    points.add_logs: OWN_SOURCE,
    inversion.keep_points: OWN_SOURCE,
    inversion.apply_map: OWN_SOURCE,
    inversion.invert: OWN_SOURCE,
    inversion.draw_by_inversion: OWN_SOURCE,
    surrogate.fill_baseline: plain_surrogate.fill_baseline,
    learning.store_terms: OWN_SOURCE,
    learning.add_histograms: OWN_SOURCE,
    multivariate.correlate: plain_multivariate.correlate,
    multivariate.draw_multivariate_normal: OWN_SOURCE,
    multivariate.invert_multivariate_normal: OWN_SOURCE,
    multivariate.add_multivariate_normal: plain_multivariate.add,
    multivariate.evaluate: plain_multivariate.evaluate,
    block.run_blocks: OWN_SOURCE,
    block.call_from_python: OWN_SOURCE,
    sources.draw_independent: OWN_SOURCE,
    sources.place: OWN_SOURCE,
    sources.draw_weighted: OWN_SOURCE,
    sources.replace_ruled_out: OWN_SOURCE,
    sources.draw_key: OWN_SOURCE,
    storage.no_source: OWN_SOURCE,
    storage.into_batch: OWN_SOURCE,
    storage.from_batch: OWN_SOURCE,
    storage.store_block: OWN_SOURCE,
    weights.weigh: OWN_SOURCE,
    peaks.add_peaks: plain_peaks.add_peaks,
    tally.tally_block: OWN_SOURCE,
    tally.merge_chunks: OWN_SOURCE,
    moments.add_values: plain_moments.add_values,
    moments.add_series: OWN_SOURCE,
    moments.add_columns: plain_moments.add_columns,
    moments.merge_rows: OWN_SOURCE,
    rejection.sieve_block: plain_rejection.sieve_block,
    walkers.to_natural: OWN_SOURCE,
    walkers.add_product: OWN_SOURCE,
    directional.along_axis: OWN_SOURCE,
    directional.along_factor: OWN_SOURCE,
    differential.by_difference: OWN_SOURCE,
    crank_nicolson.toward_fit: OWN_SOURCE,
    between_modes.to_any_mode: OWN_SOURCE,
    metropolis.next_uniform: OWN_SOURCE,
    metropolis.next_normal: OWN_SOURCE,
    metropolis.decide: OWN_SOURCE,
    metropolis.run_moves: OWN_SOURCE,
    nuts.run_nuts: OWN_SOURCE,
    filtering.gather: OWN_SOURCE,
    filtering.keep_states: OWN_SOURCE,
    filtering.exponentiate: OWN_SOURCE,
    filtering.weigh_block: OWN_SOURCE,
    filtering.conclude: OWN_SOURCE,
    filtering.run_filter: OWN_SOURCE,
    filtering.resample: plain_filtering.resample,
    cumulative.running_mean: plain_cumulative.running_mean,
    cumulative.running_means: plain_cumulative.running_means,
    catalan.add_terms: plain_catalan.add_terms,
    condensing.add_moments: OWN_SOURCE,
    condensing.sum_log_ways: OWN_SOURCE,
    panels.tails: OWN_SOURCE,
    panels.quantiles: OWN_SOURCE,
    panels.find_runs: OWN_SOURCE,
    panels.above_level: OWN_SOURCE,
    inverse_table.invert_tabulated: plain_panels.invert_tabulated,
    inverse_table.draw_tabulated: OWN_SOURCE,
}


#: Parts of kernels that work on a float's bits or call a polynomial.
_PARTS: dict[Function, Function] = {
    exponential.log_of_normal: np.log,
    variates.cotangent: lambda tail: 1 / np.tan(np.pi * tail),
}


@functools.cache
def twin(kernel: Function) -> Function:
    """Returns the plain-Python function that does what `kernel` does."""
    return (
        TWINS.get(kernel) or _PARTS.get(kernel) or _interpreted(getattr(kernel, "py_func", kernel))
    )


def _interpreted(source: Any) -> Function:
    """Copies a kernel, or a part of one, so that what it calls is a twin too."""
    namespace = dict(source.__globals__)
    for name in namespace.keys() & source.__code__.co_names:
        namespace[name] = _stand_in(namespace[name])
    cells = [types.CellType(_stand_in(cell.cell_contents)) for cell in source.__closure__ or ()]
    return types.FunctionType(source.__code__, namespace, None, source.__defaults__, tuple(cells))


def _stand_in(value: Any) -> Any:
    if isinstance(value, types.FunctionType) or hasattr(value, "py_func"):
        return twin(value)
    return machine.INTERPRETED.get(value, value) if callable(value) else value
