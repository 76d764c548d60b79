"""Any function on a grid of parameters, with its results kept in a store."""

from .interface import SweepError, sweep
from .table import Sweep

__all__ = ["Sweep", "SweepError", "sweep"]
