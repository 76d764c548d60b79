"""Plain-Python twins of the kernels: they compile nothing, and `fastmc check` compares the two."""

from .table import TWINS, twin

__all__ = ["TWINS", "twin"]
