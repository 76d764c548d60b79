"""The moves of a Markov chain. All but NUTS only propose, and `kernels/metropolis.py` decides."""
