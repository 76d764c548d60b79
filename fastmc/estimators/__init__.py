"""Integrals and expectations."""

from .interface import expect, integrate
from .simulation import simulate

__all__ = ["expect", "integrate", "simulate"]
