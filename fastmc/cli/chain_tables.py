"""Collects the draws of one or more tables, and arranges them as chains."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..kernels.jit import Floats
from ..results import Samples
from . import cmdstan, columns, output
from .tables import Table, format_names

#: The columns that index the draws in the data frames of CmdStanPy, R's posterior and ArviZ.
#: The first is the chain.
_INDEX_COLUMNS = (
    ("chain__", "iter__", "draw__"),
    (".chain", ".iteration", ".draw"),
    ("chain", "draw"),
)
_DIVERGENCE_COLUMN = "divergent__"


@dataclass(frozen=True)
class _Chain:
    label: str
    rows: Floats


def collect_samples(
    tables: Sequence[Table],
    requested_names: Sequence[str],
    weight_name: str | None,
    skip_missing: bool,
) -> tuple[Samples, int]:
    """Return the draws in `tables`, and the number of rows that were skipped.

    Parameters
    ----------
    requested_names
        The columns to use. If empty, all numeric columns that are parameters.
    weight_name
        The column of log weights. Weighted draws are pooled.
    skip_missing
        Whether to skip rows with missing values, and truncate chains to the shortest.
    """
    _check_stan_methods(tables)
    first = tables[0]
    names = list(dict.fromkeys(map(first.find_column, requested_names)))
    names = names or _find_common_parameters(tables, weight_name)
    has_divergences = all(_DIVERGENCE_COLUMN in table.names for table in tables)
    extra_names = [_DIVERGENCE_COLUMN] if has_divergences else []
    chains = [
        chain
        for table in tables
        for chain in _split_chains(table, [*names, *extra_names], weight_name, skip_missing)
    ]
    if len(tables) > 1:
        _reject_duplicate_chains(chains)
    is_chained = len(chains) > 1 or first.chain_count or first.stan_method in cmdstan.CHAIN_METHODS
    if is_chained and weight_name is None:
        rows = _stack_chains(chains, skip_missing)
    else:
        rows = np.concatenate([chain.rows for chain in chains])
    values = rows[..., : len(names)]
    if not requested_names and cmdstan.is_stan_output(first):
        values, names = _drop_constant_columns(values, names, tables)
    samples = Samples(
        values[:, 0] if values.shape[1:] == (1,) else values,
        None if weight_name is None else rows[:, -1],
        names=names,
        diverged=rows[..., -1 if weight_name is None else -2] > 0 if has_divergences else None,
    )
    return samples, sum(table.row_count for table in tables) - len(samples)


def _check_stan_methods(tables: Sequence[Table]) -> None:
    for table in tables:
        if table.stan_method in cmdstan.APPROXIMATE_METHODS:
            output.print_note(
                f"{table.source}: the draws are from Stan's {table.stan_method} approximation, "
                "whose error the summary does not include"
            )
        elif table.stan_method not in (None, *cmdstan.CHAIN_METHODS):
            raise ValueError(
                f"{table.source}: the output of Stan's method={table.stan_method} has no draws; "
                "run method=sample"
            )
    sources = {table.stan_method: table.source for table in tables if table.stan_method}
    if len(sources) > 1:
        methods = ", ".join(f"{source} has method={method}" for method, source in sources.items())
        raise ValueError(f"the files must be from one Stan method, but {methods}")


def _get_index_columns(table: Table) -> tuple[str, ...]:
    return next(filter(set(table.numeric_names).issuperset, _INDEX_COLUMNS), ())


def _find_parameters(table: Table, weight_name: str | None) -> list[str]:
    excluded_names = set(_get_index_columns(table))
    if weight_name is not None:
        excluded_names.add(table.find_column(weight_name))
    if cmdstan.is_stan_output(table):
        excluded_names.update(filter(cmdstan.is_sampler_column, table.names))
    names = [name for name in table.numeric_names if name not in excluded_names]
    if not names:
        raise ValueError(f"{table.source} has no column of numbers; name one with --column")
    columns.report_sparse_columns(table)
    return names


def _find_common_parameters(tables: Sequence[Table], weight_name: str | None) -> list[str]:
    names = _find_parameters(tables[0], weight_name)
    for table in tables[1:]:
        if difference := set(names) ^ set(_find_parameters(table, weight_name)):
            raise ValueError(
                f"{tables[0].source} and {table.source} differ in the numeric columns "
                f"{format_names(sorted(difference))}; name the common ones with --column"
            )
    return names


def _split_chains(
    table: Table, names: Sequence[str], weight_name: str | None, skip_missing: bool
) -> list[_Chain]:
    """Return the complete rows of each chain, with the log weights as the last column."""
    parsed = [table.parse_column(name, allow_missing=skip_missing) for name in names]
    if weight_name is not None:
        parsed += [
            table.parse_column(weight_name, allow_missing=skip_missing, allow_minus_infinity=True)
        ]
    row_indices, rows = columns.find_complete_rows(table, parsed), np.transpose(parsed)
    chain_ids: NDArray[np.generic]
    if index_names := _get_index_columns(table):
        chain_ids, iterations = map(table.parse_column, index_names[:2])
        if len(np.unique([chain_ids, iterations], axis=1).T) < table.row_count:
            raise ValueError(
                f"{table.source}: several rows have the same {index_names[0]!r} and "
                f"{index_names[1]!r}; save one row for each draw and one column for each quantity"
            )
        row_indices = row_indices[np.argsort(iterations[row_indices], kind="stable")]
    elif table.chain_count:
        chain_ids = np.arange(table.chain_count).repeat(table.row_count // table.chain_count)
    else:
        return [_Chain(table.source, rows if len(row_indices) == len(rows) else rows[row_indices])]
    # A stable sort by chain keeps the order of the iterations.
    row_indices = row_indices[np.argsort(chain_ids[row_indices], kind="stable")]
    unique_ids, starts = np.unique(chain_ids[row_indices], return_index=True)
    return [
        _Chain(f"chain {chain_id:g} of {table.source}", chain_rows)
        for chain_id, chain_rows in zip(
            unique_ids, np.split(rows[row_indices], starts[1:]), strict=True
        )
    ]


def _reject_duplicate_chains(chains: Sequence[_Chain]) -> None:
    """A repeated chain would halve the Monte Carlo variance without adding information."""
    labels: dict[int, str] = {}
    for chain in chains:
        key = hash(chain.rows.tobytes())
        if key in labels and np.ptp(chain.rows, axis=0).any():
            raise ValueError(
                f"{labels[key]} and {chain.label} have identical draws; give each chain once, "
                "and run each with its own seed or id"
            )
        labels[key] = chain.label


def _stack_chains(chains: Sequence[_Chain], truncate: bool) -> Floats:
    shortest, *_, longest = sorted([*chains, chains[0]], key=lambda chain: len(chain.rows))
    length = len(shortest.rows)
    if excess_count := sum(len(chain.rows) - length for chain in chains):
        if not truncate:
            raise ValueError(
                f"chains must have equal lengths, but {shortest.label} has {length:,} draws and "
                f"{longest.label} has {len(longest.rows):,}; give --skip-missing to truncate them"
            )
        output.print_note(
            f"truncated the chains to the {length:,} draws of {shortest.label}, "
            f"which skips {excess_count:,} rows"
        )
    return np.stack([chain.rows[:length] for chain in chains])


def _drop_constant_columns(
    values: Floats, names: list[str], tables: Sequence[Table]
) -> tuple[Floats, list[str]]:
    """Drop Stan's structural constants, such as the diagonal of a correlation matrix."""
    is_varying = np.ptp(values.reshape(-1, len(names)), axis=0) > 0
    if is_varying.all() or not is_varying.any() or any(map(cmdstan.is_stuck, tables)):
        return values, names
    constant_names = list(itertools.compress(names, ~is_varying))
    output.print_note(f"omitted the constant columns {format_names(constant_names)}")
    return values[..., is_varying], list(itertools.compress(names, is_varying))
