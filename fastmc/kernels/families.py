"""The loops that every family needs, made around its log density and its single draws."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import densities, quantiles, stream, tables, variates
from .block import Block
from .exponential import clip
from .form import Form, at, element, form_of
from .generator import Words
from .jit import Floats, Integers, kernel, sink
from .machine import unsigned
from .storage import Store
from .stream import Stream

type Function = Callable[..., Any]


class Elements(NamedTuple):
    """One task's part in drawing from broadcast parameters: draw i is from element i % size."""

    form: Form  #: its arrays are flat, and its limits are the inner ones
    size: int
    fills: Any  #: these three make a `Stream` with the block's lanes
    stock: Floats
    left: Integers
    store: Store


class Kernels(NamedTuple):
    log_density: Function  #: (form, x), at one point
    add: Function  #: adds `sign * logpdf(x)` to `out`, where log weights build up
    evaluate: Function  #: the log density of each element of a form, at each x or at one
    draw: Function | None  #: fills a block from the standard form; counts use a table instead
    invert: Function | None  #: the same from given uniforms, if a vector kernel can
    draw_from_cells: Function  #: like `draw`, from a table
    store_each: Function  #: a sink that draws for `Elements`


def _kernels(
    log_density: Function, single: Function, draw: Any = None, invert: Any = None
) -> Kernels:
    shapes = getattr(single, "py_func", single).__code__.co_argcount - 1

    def add(row: Floats, x: Floats, sign: float, out: Floats) -> None:
        form = form_of(row)
        for i in range(len(x)):
            out[i] += sign * log_density(form, x[i])

    def evaluate(form: Form, x: Any, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = log_density(element(form, i), at(x, i))

    def draw_from_cells(lanes: Words, row: Floats, out: Floats) -> None:
        tables.draw_from_cells(log_density, lanes, row, out)

    def store_each(each: Elements, block: Block, first: int, count: int) -> bool:
        draws = Stream(each.fills, block.lanes, each.stock, each.left)
        draws.left[:] = 0
        out, j = each.store.out[first - each.store.first :], first % each.size
        for i in range(count):
            f = element(each.form, unsigned(j))
            z = single(draws, *(f.a, f.b, f.c)[:shapes])
            out[i] = clip(f.loc + f.scale * z, f.low, f.high)
            j = j + 1 if j + 1 < each.size else 0
        return True

    def named(loop: Function, compiled: Function = kernel) -> Function:
        loop.__name__ = loop.__qualname__ = f"{loop.__name__}_{log_density.__name__}"
        return compiled(loop)  # the disk cache goes by the name

    return Kernels(
        log_density,
        named(add),
        named(evaluate),
        draw,
        invert,
        named(draw_from_cells),
        named(store_each, sink),
    )


UNIFORM = _kernels(
    densities.uniform, stream.uniform, variates.draw_uniform, quantiles.invert_uniform
)
NORMAL = _kernels(densities.normal, stream.normal, variates.draw_normal, quantiles.invert_normal)
EXPONENTIAL = _kernels(
    densities.exponential,
    stream.exponential,
    variates.draw_exponential,
    quantiles.invert_exponential,
)
GAMMA = _kernels(densities.gamma, stream.gamma, variates.draw_gamma)
BETA = _kernels(densities.beta, stream.beta, variates.draw_beta)
LOG_NORMAL = _kernels(
    densities.log_normal, stream.log_normal, variates.draw_log_normal, quantiles.invert_log_normal
)
STUDENT_T = _kernels(densities.student_t, stream.student_t, variates.draw_student_t)
CAUCHY = _kernels(densities.cauchy, stream.cauchy, variates.draw_cauchy, quantiles.invert_cauchy)
POISSON = _kernels(densities.poisson, stream.poisson)
BINOMIAL = _kernels(densities.binomial, stream.binomial)
NEGATIVE_BINOMIAL = _kernels(densities.negative_binomial, stream.negative_binomial)
BETA_BINOMIAL = _kernels(densities.beta_binomial, stream.beta_binomial)

ALL = [value for value in list(globals().values()) if isinstance(value, Kernels)]
