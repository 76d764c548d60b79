"""Draws from densities that users write."""

from .filtering import particle_filter
from .markov import mcmc
from .rejection import rejection_sample

__all__ = ["mcmc", "particle_filter", "rejection_sample"]
