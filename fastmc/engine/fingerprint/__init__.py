"""Fingerprints of users' functions and data, which decide whether earlier results can be reused."""

from .comparison import Fingerprint, describe_differences, revert_side_effects
from .traversal import Fingerprinter, compute_fingerprint

__all__ = [
    "Fingerprint",
    "Fingerprinter",
    "compute_fingerprint",
    "describe_differences",
    "revert_side_effects",
]
