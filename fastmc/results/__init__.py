"""The records that calls return, and summaries of draws made anywhere."""

from .cumulative import cumulative_mean
from .estimate import Estimate
from .filtered import Filtered
from .samples import Samples
from .summary import Summary
from .traces import Trace, trace
from .welford import Welford

__all__ = [
    "Estimate",
    "Filtered",
    "Samples",
    "Summary",
    "Trace",
    "Welford",
    "cumulative_mean",
    "trace",
]
