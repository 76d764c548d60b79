"""The figures that describe a distribution, or draws from one."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from .estimate import with_error

_MOST_ROWS, _END_ROWS = 20, 5
_MOST_PIECES = 3
_DIAGNOSTIC_FORMATS = {"mcse": ".3g", "ess": ",.0f", "ess_tail": ",.0f", "rhat": ".3f"}
_ESTIMATES = {"mle": "MLE", "mom": "moments"}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Summary(Mapping[str, Any]):
    """What `summary()` returns. It prints as a table, and is a mapping of the fields that are set.

    A figure is a float, or an array with an entry for each quantity.

    Attributes
    ----------
    mean, std, median, mode
        Those of each quantity.
    mass, interval, hdr
        The probability held by the equal-tailed `(low, high)`, and by the highest-density region,
        which has the shape (..., pieces, 2) and is padded with NaN.
    n, ess, mcse, converged
        For draws: their number, their effective number, the standard error of their mean, and
        whether that can be trusted.
    rhat, ess_tail, divergences
        For chains: R-hat, the effective number of draws for the 5% and 95% quantiles, and the
        trajectories of NUTS that diverged.
    pareto_k
        For weighted draws: the Pareto shape of the weights' tail.
    log_evidence, log_evidence_stderr, mle, mle_stderr, mom, mom_stderr
        For a posterior: its evidence, and the estimates from the data alone, by maximum likelihood
        and by the method of moments.
    names
        Those of the quantities.
    """

    mean: Any
    std: Any
    median: Any
    mode: Any
    mass: float
    interval: tuple[Any, Any]
    hdr: np.ndarray
    n: int | None = None
    ess: Any = None
    mcse: Any = None
    rhat: Any = None
    pareto_k: float | None = None
    converged: bool | None = None
    names: Sequence[str] | None = None
    ess_tail: Any = None
    log_evidence: Any = None
    mle: Any = None
    mle_stderr: Any = None
    mom: Any = None
    mom_stderr: Any = None
    log_evidence_stderr: float | None = None
    divergences: int | None = None

    def to_pandas(self) -> Any:
        """Returns a DataFrame with a row for each quantity.

        The region's pieces are `hdr_low` and `hdr_high`, then `hdr_low_2` and so on.
        """
        columns = {key: self[key] for key in ("mean", "std", "median", "mode", "mass")}
        columns["interval_low"], columns["interval_high"] = self.interval
        for i, ends in enumerate(np.moveaxis(self.hdr, (-2, -1), (0, 1))):
            suffix = f"_{i + 1}" if i else ""
            columns[f"hdr_low{suffix}"], columns[f"hdr_high{suffix}"] = ends
        diagnostics = "n", *_DIAGNOSTIC_FORMATS, "pareto_k", "converged"
        diagnostics += "mle", "mle_stderr", "mom", "mom_stderr", "log_evidence"
        columns |= {key: self[key] for key in diagnostics if key in self}
        index: Any = self.names
        if len(self._shape) > 1:
            index = pd.MultiIndex.from_product([range(length) for length in self._shape])
        return pd.DataFrame({key: self._flat(column) for key, column in columns.items()}, index)

    def __getitem__(self, key: str) -> Any:
        if vars(self).get(key) is None:
            raise KeyError(key)
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return (key for key, value in vars(self).items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Summary)
            and self.keys() == other.keys()
            and all(np.array_equal(self[key], other[key], equal_nan=key != "names") for key in self)
        )

    def __repr__(self) -> str:
        return "\n".join([*_aligned(self._table()), *self._footer()])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        notes = [f"<p>{line}</p>" for line in self._footer()]
        return "".join([pd.DataFrame(rows, columns=header).to_html(index=False), *notes])

    def _table(self) -> list[list[str]]:
        size = math.prod(self._shape)
        elided = size > _MOST_ROWS
        shown = [*range(_END_ROWS), *range(size - _END_ROWS, size)] if elided else range(size)
        share = f"{100 * self.mass:.10g}%"
        header = ["", "mean", "std", "median", "mode", f"{share} interval", f"{share} HDR"]
        header += [key for key in _DIAGNOSTIC_FORMATS if key in self]
        header += [title for key, title in _ESTIMATES.items() if key in self]
        rows = [header, *map(self._row, shown)]
        if elided:
            rows.insert(1 + _END_ROWS, ["..."] * len(header))
        return rows

    @property
    def _shape(self) -> tuple[int, ...]:
        return np.shape(self.hdr)[:-2]

    def _flat(self, figure: Any) -> np.ndarray:
        return np.broadcast_to(figure, self._shape).ravel()

    def _row(self, i: int) -> list[str]:
        index = tuple(map(int, np.unravel_index(i, self._shape)))
        label = str(list(index)) if index else ""

        def entry(figure: Any) -> Any:
            return self._flat(figure)[i]

        low, high = map(entry, self.interval)
        spec = f".{digits(low, high)}g"
        cells = [
            self.names[i] if self.names else label,
            format(entry(self.mean), spec),
            format(entry(self.std), ".4g"),
            format(entry(self.median), spec),
            format(entry(self.mode), spec),
            _region([(low, high)], spec),
            _region(np.asarray(self.hdr)[index], spec),
        ]
        for key, style in _DIAGNOSTIC_FORMATS.items():
            if key in self:
                cells.append(format(entry(self[key]), style))
        for key in _ESTIMATES:
            if key in self:
                cells.append(f"{entry(self[key]):{spec}} ± {entry(self[key + '_stderr']):.4g}")
        return cells

    def _footer(self) -> list[str]:
        notes = []
        if self.n is not None:
            notes.append("1 draw" if self.n == 1 else f"{self.n:,} draws")
        if self.pareto_k is not None:
            notes.append(f"Pareto k {self.pareto_k:.2f}")
        if self.divergences is not None:
            notes.append(f"{self.divergences:,} diverged")
        if self.log_evidence_stderr is not None:
            notes.append(f"log evidence {with_error(self.log_evidence, self.log_evidence_stderr)}")
        elif self.log_evidence is not None and not np.ndim(self.log_evidence):
            notes.append(f"log evidence {self.log_evidence:.9g}")
        if self.converged is not None:
            notes.append("converged" if self.converged else "NOT converged")
        return [", ".join(notes)] if notes else []


def digits(low: float, high: float) -> int:
    """Four significant digits, and more where those would hide the width of the interval."""
    width = float(high) - float(low)
    if not 0 < width < math.inf:
        return 6
    return min(4 + max(0, int(math.log10(max(abs(low), abs(high)) / width))), 15)


def _region(pieces: Any, spec: str) -> str:
    texts = [f"[{low:{spec}}, {high:{spec}}]" for low, high in pieces if not math.isnan(low)]
    if len(texts) > _MOST_PIECES:
        texts = [texts[0], f"({len(texts) - 2} more)", texts[-1]]
    return " ".join(texts)


def _aligned(rows: list[list[str]]) -> list[str]:
    """Sets the labels flush left and the figures flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for label, *cells in rows
    )
    return [line if first else line[2:] for line in lines]
