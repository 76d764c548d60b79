"""Systematic resampling (Kitagawa 1996): evenly spaced points on the cumulative weights."""

import numpy as np

from ..kernels.filtering import Cloud


def resample(cloud: Cloud, top: float, total: float, offset: float) -> None:
    n = len(cloud.log_weights)
    cumulative = np.cumsum(np.exp(cloud.log_weights - top))
    points = (np.arange(1, n + 1) - offset) / n
    cloud.ancestors[:n] = np.searchsorted(cumulative / cumulative[-1], points)
