"""The loops over a block that are compiled around a user's function.

Each gets it from `compiled_for(type of a draw)`, as `evaluate(draw, words, out)`, where `words`
holds its `args`.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from ..kernels.block import ROW
from ..kernels.generator import LANES, seed_lanes
from ..kernels.jit import Floats
from ..kernels.machine import call, unsigned
from ..kernels.numba_internals import (
    NO_WRAPPERS,
    Optimizer,
    error_of,
    pipeline,
    raise_any,
    stack_array,
    with_shape,
)
from ..kernels.sources import KEY_ROWS
from ..kernels.stream import FILLS, STOCK, Stream
from . import backends, records, vectorizer
from .drawing import stream_fills


def _compiled(loop: Callable[..., None], optimize: Optimizer) -> Any:
    options = {"boundscheck": False, **NO_WRAPPERS}
    return numba.njit(pipeline_class=pipeline(optimize, distinct_arrays=True), **options)(loop)


def over_draws(compiled_for: Any, draw: tuple[int, ...], results: int) -> Callable[..., None]:
    """Gives the function each column of the block."""
    is_vector, dimension = bool(draw), math.prod(draw)
    evaluate = compiled_for(types.float64[::1] if is_vector else types.float64)

    def loop(words: Any, draws: Floats, values: Floats, count: int) -> None:
        vector, out, error = stack_array(dimension), stack_array(results), unsigned(0)
        x, y = with_shape(draws, dimension, ROW), with_shape(values, results, ROW)
        for i in range(count):
            # The copy is a real array that the function may change. Once its loops are
            # unrolled, LLVM keeps the entries in registers and the copy costs nothing.
            for axis in range(dimension):
                vector[axis] = x[axis, i]
            for result in range(results):
                out[result] = 0.0  # or after an error it would be left from the last draw
            # An error waits for the end of the block, since a loop that can be left early
            # cannot be vectorised.
            if is_vector:
                raised = error_of(evaluate, (vector, words, out))
            else:
                raised = error_of(evaluate, (vector[0], words, out))
            error = raised if raised > error else error  # Numba would first compile its `max`
            for result in range(results):
                y[result, i] = out[result]
        raise_any(error)

    return _compiled(loop, vectorizer.vectorize)


def over_simulations(
    compiled_for: Any, draw: tuple[int, ...], results: int, has_state: bool = False
) -> Callable[..., None]:
    """Gives the function an `rng`, on the stream whose key is the block's first column."""
    from .rng import Rng

    fills, kinds, make = stream_fills("numba"), len(FILLS), records.maker(Rng)
    seed = backends.address(seed_lanes, (np.empty(0, np.uint64), 0, np.empty(0, np.uint64)))
    example = Stream(fills, np.empty(0, np.uint64), np.empty(0), np.empty(0, np.int64))
    fills.flags.writeable = False  # as Numba types a constant
    kind = records.Record(Rng, numba.typeof(example))
    is_vector = bool(draw)
    dimension = math.prod(draw)
    state = types.float64[::1] if is_vector else types.float64
    evaluate = compiled_for(types.Tuple([kind, state]) if has_state else kind)
    words_in_lanes, values_in_stock = 4 * LANES, kinds * STOCK

    def loop(words: Any, draws: Floats, values: Floats, count: int) -> None:
        key, lanes = stack_array(KEY_ROWS), stack_array(words_in_lanes).view(np.uint64)
        left, out = stack_array(kinds).view(np.int64), stack_array(results)
        for i in range(KEY_ROWS):
            key[i] = draws[i, 0]
        for i in range(kinds):
            left[i] = 0
        call(seed, (key.view(np.uint64), np.int64(0), lanes))
        rng = make(Stream(fills, lanes, stack_array(values_in_stock), left))
        vector = stack_array(dimension)
        for i in range(count):
            if is_vector:
                for axis in range(dimension):
                    vector[axis] = draws[KEY_ROWS + axis, i]
                evaluate((rng, vector), words, out)
            elif has_state:
                evaluate((rng, draws[KEY_ROWS, i]), words, out)
            else:
                evaluate(rng, words, out)
            for result in range(results):
                values[result, i] = out[result]

    return _compiled(loop, vectorizer.flatten)


def over_transitions(compiled_for: Any, draw: tuple[int, ...], results: int) -> Callable[..., None]:
    """Gives it that `rng` in a pair with a state, from the rows after the key."""
    return over_simulations(compiled_for, draw, results, has_state=True)
