"""The figures of posteriors, shrinkage and checks."""

from typing import Any

import numpy as np

from ..distributions import plots, special
from ..results import Samples, plotting
from .priors import Improper, Prior

_POINTS, _MOST_BARS, _MOST_DOTS, _MOST_COEFFICIENTS = 600, 100, 20_000, 60

#: To take in a prior or a likelihood, the view grows by so many times the posterior's at most.
_MOST_GROWTH = 5

_ROW_INCHES = 0.22


@np.errstate(all="ignore")
def plot_update(posterior: Any, ax: Any, mass: float, label: str | None) -> Any:
    """The likelihood, and an improper prior, are scaled to be seen."""
    ax = plots.plot(posterior, ax, mass, label or "posterior")
    curve = ax.lines[-1]
    known, heights = curve.get_data()
    top = np.nanmax(heights)
    if not known[0] < posterior.mode() < known[-1]:  # a pole must not flatten the rest
        top = min(top, 4 * posterior.pdf(posterior.median()))
    view = _view(posterior, known[0], known[-1])
    x = np.linspace(*view, _POINTS + 2)[1:-1]
    every = np.union1d(known, x[(x < known[0]) | (x > known[-1])])
    curve.set_data(every, posterior.pdf(every))

    logs, prior = posterior.log_likelihood(x), posterior.prior
    likelihood = top * np.exp(logs - np.nanmax(logs))
    ax.plot(x, likelihood, "--", color="0.25", linewidth=1.2, label="likelihood, scaled")
    if isinstance(prior, Improper):
        name, heights = "improper prior, scaled", prior.pdf(x)
        heights *= top / 8 / np.median(heights)
    else:
        name, heights = "prior", np.exp(prior.logpdf(x, backend="auto"))
    ax.plot(x, heights, ":", color="0.4", linewidth=1.6, label=name)
    ax.set(xlabel="parameter", xlim=view, ylim=(0, (1 + plots.HEADROOM) * top))
    plotting.legend(ax, fontsize="small")
    return ax


def _view(posterior: Any, first: float, last: float) -> tuple[float, float]:
    """Widens the posterior's range to the data and a narrow prior, which may lie far apart."""
    span, estimates = last - first, posterior.estimates
    places = [first - span / 2, last + span / 2]
    if np.isfinite(estimates.get("mle", np.nan)):
        places += [estimates["mle"] + reach * estimates["mle_stderr"] for reach in (-3, 3)]
    prior = Prior.of(posterior.prior, "auto")
    if prior.is_proper and prior.domain.width < span / 2:
        places += [prior.domain.centre + reach * prior.domain.width for reach in (-3, 3)]
    low, high = posterior.support()
    return (
        max(min(places), first - _MOST_GROWTH * span, low),
        min(max(places), last + _MOST_GROWTH * span, high),
    )


def plot_coefficients(fit: Any, ax: Any, mass: float, label: str | None) -> Any:
    count = fit.draw_shape[0]
    if count > _MOST_COEFFICIENTS:
        raise ValueError(f"a plot shows {_MOST_COEFFICIENTS} coefficients at most, not {count}")
    if ax is None:
        ax = plotting.axes(None)
        ax.figure.set_figheight(max(ax.figure.get_figheight(), _ROW_INCHES * count))
    places, median, (low, high) = np.arange(count), fit.median(), fit.interval(mass)
    bars = [median - low, high - median]
    ax.errorbar(median, places - 0.12, xerr=bars, fmt="o", linewidth=2, label=label or "posterior")
    reach = fit.estimates["mle_stderr"] * special.ndtri((1 + mass) / 2)
    style = {"fmt": "s", "color": "0.25", "markersize": 4, "linewidth": 1}
    ax.errorbar(fit.estimates["mle"], places + 0.2, xerr=reach, label="least squares", **style)
    view = ax.get_xlim()
    low, high = np.clip(fit.prior.interval(mass), *view)
    ax.barh(places, high - low, 0.8, low, color="0.92", zorder=0, label="prior")
    ax.axvline(0, color="0.6", linewidth=0.8, zorder=1)
    ax.set_yticks(places, fit.names or [f"β[{i}]" for i in places], parse_math=False)
    legend_rows = min(0.12 * count, 2.5)
    ax.set(xlim=view, ylim=(count - 0.5, -0.5 - legend_rows))
    ax.set_xlabel(f"coefficient, with {100 * mass:g}% intervals")
    plotting.legend(ax, loc="upper center", ncols=3, fontsize="small")
    return ax


def plot_shrinkage(fit: Any, ax: Any, mass: float) -> Any:
    ax, seen = plotting.axes(ax), np.flatnonzero(np.isfinite(fit.raw))
    shown = seen[:: 1 + len(seen) // _MOST_DOTS]
    groups, raw = fit.groups[shown], fit.raw[shown]
    name = "groups" if len(shown) == len(seen) else f"{len(shown):,} of {len(seen):,} groups"
    if len(shown) <= _MOST_BARS:
        name += f", with {100 * mass:g}% intervals"
        ax.vlines(raw, *groups.interval(mass), color="C0", alpha=0.35, linewidth=1)
    style = {"markersize": 4} if len(shown) <= 10 * _MOST_BARS else {"markersize": 2, "alpha": 0.3}
    ax.plot(raw, groups.mean(), "o", label=name, **style)
    ends = [raw.min(), raw.max()]
    ax.plot(ends, ends, "--", color="0.25", linewidth=1, label="no shrinkage")
    ax.axhline(fit.prior.mean(), linestyle=":", color="0.4", label="population mean")
    ax.set(xlabel="raw estimate", ylabel="shrunken estimate")
    bottom, top = ax.get_ylim()
    ax.set_ylim(top=top + plots.HEADROOM / 2 * (top - bottom))
    plotting.legend(ax, loc="upper left", fontsize="small")
    return ax


def plot_check(check: Any, ax: Any) -> Any:
    ax = Samples(check.replicated[np.isfinite(check.replicated)]).plot(ax)
    p = f"= {check.p_value:.3g}" if check.p_value else f"< {1 / len(check.replicated):.3g}"
    ax.axvline(check.observed, color="black", linewidth=1.5, label=f"observed: p {p}")
    ax.set_xlabel("statistic of the replicated data")
    plotting.legend(ax, fontsize="small")
    return ax
