"""A problem that is ready to run: its function is compiled, and its proposal checked."""

import dataclasses
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..engine import functions, sources
from ..engine.block_function import BlockFunction
from ..engine.directions import directions, generator
from ..engine.pipeline import Pipeline, RefusedBlock, Source
from ..engine.references import interpretable
from ..engine.streams import Seed, key_of
from ..engine.swept import Swept
from ..kernels import learning, points
from ..kernels.block import BLOCK
from ..kernels.jit import Floats
from . import controls, edges, infinite, support
from .plan import Plan, power_of_two
from .problem import Problem, Settings

_MIN_FIRST_VALUES, _MAX_FIRST_VALUES = 16, 128
_PILOT_GROUPS = 16  # into which a pilot pools the entries of a sweep
_PILOT_VALUES, _WORKING_ROWS = 3 * 2**20, 6  # held at once, and rows of them for each result


class Integrand:
    """`function` gives the results of `f`, which are `own`, and then those of the controls."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem = self.stated_problem = problem
        self.settings, self._pilots = settings, 0
        self.scanned: Floats | None = None
        self.draws = self._independent.first_draws(settings.n)
        if problem.target is not None and not self.draws.size:
            self.draws = support.points_inside(problem.target, 1)
        if problem.over is None:
            self.own = own = self._prepared(problem.f, problem.args)
        else:
            self.own = own = Swept(problem.f, problem.args, problem.over, self._prepared)
        if problem.unbounded:
            drawn, self.scanned = infinite.proposal(own, problem)
            self.problem = problem = dataclasses.replace(problem, drawn=drawn)
            del self._independent
        self.function, self.known = controls.joined(own, problem, self.draws, settings.backend)
        if problem.target is not None:
            support.check(self.function, problem.drawn, problem.target, settings.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        problem = self.stated_problem
        pairs = tuple(map(tuple, problem.controls or ()))
        f, args, pairs = interpretable((problem.f, tuple(problem.args), pairs)).value
        problem = dataclasses.replace(problem, f=f, args=args, controls=pairs)
        settings = dataclasses.replace(self.settings, executor=None, resume=None, workers=1)
        return functions.reduced(self, problem, settings)

    def _prepared(self, f: Any, args: Any) -> BlockFunction:
        backend = self.settings.backend
        if not self.problem.drawn.parts:
            return functions.prepare_simulation("f", f, args, self.draws, backend)
        return functions.prepare(
            "f", f, args, self.draws, listed=self.problem.listed, backend=backend
        )

    @functools.cached_property
    def _independent(self) -> Source:
        drawn, target = self.problem.drawn, self.problem.target
        seed, backend = self.settings.seed, self.settings.backend
        if not drawn.parts:
            return sources.keys(seed, backend)
        if target is None:
            return sources.independent(drawn.parts, seed, backend)
        support.check_kinds(drawn, target)
        return sources.weighted(drawn.parts, target.parts, seed, backend)

    @functools.cached_property
    def _inverter(self) -> sources.Inverter:
        drawn, target = self.problem.drawn, self.problem.target
        return sources.Inverter(drawn.parts, target.parts if target else [], self.settings.backend)

    @functools.cached_property
    def edge_bias(self) -> Floats:
        return edges.bias(self.own, self.problem, self.settings.backend)

    @functools.cached_property
    def reach_bias(self) -> Floats:
        return edges.reach_bias(self.own, self.problem, self.draws[:, 0], self.settings.backend)

    @functools.cached_property
    def first_values(self) -> Floats:
        """Of each result, on a few independent draws."""
        count = min(max(self.settings.n // 16, _MIN_FIRST_VALUES), _MAX_FIRST_VALUES)
        return self.function.at(self.draws[:, :count])

    @functools.cached_property
    def units(self) -> Floats:
        """A size for each result, in which its products with the controls are within range."""
        if not len(self.known):
            return np.empty(0)
        sizes = np.nan_to_num(abs(self.first_values), posinf=0).max(axis=1)
        sizes[-len(self.known) :] = np.maximum(sizes[-len(self.known) :], abs(self.known))
        return np.where(sizes > 1e-300, sizes, 1.0)

    @property
    def dimension(self) -> int:
        return len(self.problem.drawn)

    @property
    def _width(self) -> int:
        """The results of `f` for one entry."""
        return self.own.results // self.own.entries

    @property
    def largest_pilot(self) -> int:
        rows = self._width * min(self.own.entries, _PILOT_GROUPS)
        return power_of_two(_PILOT_VALUES // (self.dimension + _WORKING_ROWS * rows))

    def is_weighted(self, plan: Plan) -> bool:
        return self.problem.target is not None or plan.is_mapped or plan.is_smoothed

    def has_raw_peaks(self, plan: Plan) -> bool:
        """A map crowds the draws at the top of `f`, and so shows best if that is singular."""
        return self.problem.target is None and plan.is_mapped

    def pipeline(self, plan: Plan, pilot: bool = False, kept: Floats | None = None) -> Pipeline:
        """Each pilot has a random stream of its own."""
        source, seed = self._independent, self.settings.seed
        if plan.points is not None:
            self._pilots += pilot
            stream = (
                np.random.SeedSequence([*key_of(seed).tolist(), self._pilots]) if pilot else seed
            )
            fill, filled = getattr(points, plan.points), plan.replicates * points.POINTS or BLOCK
            train = plan.surrogate.train if plan.surrogate else None
            source = self._inverter.source(
                fill, self._points(plan, stream), plan.edges, train, kept, stream, filled
            )
        return Pipeline(source, self.function, self.settings.workers, batched=True)

    def _points(self, plan: Plan, seed: Seed) -> points.Points:
        axes = self.dimension if plan.replicates else 0
        words = np.random.SFC64(seed).random_raw((axes, points.KEYS * points.REPLICATES // 2))
        allocation = np.empty(0) if plan.allocation is None else plan.allocation
        if "lattice" in str(plan.points):
            numbers = generator(axes)
        else:
            numbers = directions(axes if plan.points == "sobol" else 1)
        return points.Points(
            plan.replicates or plan.side, words.view(np.uint32), numbers, allocation
        )

    def pilot(self, plan: Plan, n: int) -> tuple[Floats, Floats]:
        """Returns `n` fresh points as they were before the map, and the terms of `f` for them."""
        group = -(-self.own.entries // _PILOT_GROUPS)
        kept = np.empty((self.dimension, n))
        terms = np.zeros((-(-self.own.entries // group), self._width, n))
        plan = dataclasses.replace(plan, replicates=points.REPLICATES)
        record = learning.Pilot(self.is_weighted(plan), terms, group)
        pipeline = self.pipeline(plan, True, kept)
        with (
            self.explaining(),
            pipeline.run(learning.store_terms, lambda *_: record, 0, n) as tasks,
        ):
            list(tasks)
        return kept, terms.reshape(-1, n)

    def terms_at(self, points: Floats) -> Floats:
        """For columns of points in the unit cube."""
        return self._inverter.terms(self.own, points)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a sink's refusal of a block into an error that shows the draw."""
        try:
            yield
        except RefusedBlock as refused:
            raise self._explained(refused) from None

    def _explained(self, refused: RefusedBlock) -> ValueError:
        x, terms = refused.block.x[:, : refused.count], refused.block.y[:, : refused.count]
        columns = np.flatnonzero(~np.isfinite(terms).all(axis=0))
        function = self.function.entry(refused.block.entry[0])
        if not columns.size:
            return ValueError("the values of f are too large to add up; rescale f")
        draw, values = x[:, columns[0]], terms[:, columns[0]]
        if self.problem.drawn.parts:
            values = function.at(draw[:, None])[:, 0]
        where, own = function.show(draw, refused.first + int(columns[0])), self._width
        if np.isfinite(values).all():
            remedy = (
                "choose a proposal that is closer to the target"
                if self.problem.has_proposal
                else "the integral may not exist; if it does, rescale f"
            )
            return ValueError(f"f times the importance weight is not finite at {where}; {remedy}")
        if np.isfinite(values[:own]).all():
            return not_finite(values[own:], where, "the controls")
        advice = ", so write it not to overflow far out, or give finite limits"
        return not_finite(values[:own], where, advice=advice if self.problem.unbounded else "")


def not_finite(values: Floats, where: str, name: str = "f", advice: str = "") -> ValueError:
    returned = ", ".join(map(str, values.tolist())).replace("nan", "NaN")
    return ValueError(f"{name} returned {returned} at {where}; it must be finite{advice}")
