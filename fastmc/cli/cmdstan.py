"""The conventions of Stan's CSV output.

See "Stan CSV File Format" in the CmdStan User's Guide. RStan's `sample_file` is the same but for
the names of some settings.
"""

import bisect
import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from . import output
from .tables import Table

#: The methods whose rows are the draws of one Markov chain.
CHAIN_METHODS = "sample", "generate_quantities"
#: The methods whose rows are independent draws from an approximation of the posterior.
APPROXIMATE_METHODS = "variational", "pathfinder", "laplace"

_SETTING = re.compile(r'^"?# *(\w+) *= *(\w*)', re.MULTILINE)
_END_OF_WARMUP = re.compile(r'\n"?# Adaptation terminated')


def select_draws(table: Table, text: str) -> Table:
    """Drop the rows of Stan output that are not draws. Any other table is returned unchanged.

    `text` is the content of the file, whose comments have the settings of the run.
    """
    preamble = text.split("\n", table.row_numbers[0] - 1)[:-1]
    settings = dict(_SETTING.findall("\n".join(preamble)))
    has_settings = "stan_version_major" in settings
    end_of_warmup = _END_OF_WARMUP.search(text) if has_settings or "lp__" in table.names else None
    if not has_settings and not end_of_warmup:
        return table
    table = replace(table, stan_method=settings.get("method", "sample"))
    if table.stan_method == "variational":
        dropped_count, description = 1, "the first row, which is the mean of the approximation"
    else:
        if end_of_warmup:
            line_number = text.count("\n", 0, end_of_warmup.end()) + 1
            dropped_count = bisect.bisect(table.row_numbers, line_number)
        else:
            dropped_count = _count_warmup_rows(table, settings)
        description = f"the {dropped_count:,} warm-up rows"
    if dropped_count >= table.row_count:
        raise ValueError(f"there are no draws after {description}; check that the run finished")
    if dropped_count:
        output.print_note(f"{table.source}: skipped {description}")
    return table.drop_first_rows(dropped_count)


def is_stan_output(table: Table) -> bool:
    """Return whether Stan wrote the columns, even if the file was saved again without comments."""
    return table.stan_method is not None or "lp__" in table.names


def is_sampler_column(name: str) -> bool:
    """Stan reserves the names that end in two underscores."""
    return name.endswith("__")


def is_stuck(table: Table) -> bool:
    """Return whether Hamiltonian Monte Carlo rejected every proposal."""
    is_hamiltonian = {"lp__", "stepsize__"} <= set(table.names)
    return is_hamiltonian and np.ptp(table.parse_column("lp__", allow_missing=True)) == 0


def _count_warmup_rows(table: Table, settings: Mapping[str, str]) -> int:
    # The fixed_param sampler has no step size, and no warm-up whatever the settings say.
    if settings.get("save_warmup") not in ("1", "true") or "stepsize__" not in table.names:
        return 0
    iteration_count = int(settings.get("num_warmup") or settings.get("warmup") or 0)
    return math.ceil(iteration_count / max(int(settings.get("thin") or 1), 1))
