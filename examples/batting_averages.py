"""Is 4 hits in 10 better than 353 in 1,000? A prior that is fitted on past batters says no.

    python examples/batting_averages.py [careers.csv]

The file has the columns hits and at_bats. Without one, the past batters are simulated.
"""

import sys

import numpy as np
import pandas as pd

import fastmc as fm

if len(sys.argv) > 1:
    past = pd.read_csv(sys.argv[1])
    hits, at_bats = past["hits"], past["at_bats"]
else:
    rng = np.random.default_rng(1)
    at_bats = rng.integers(500, 10_000, 4000)
    hits = rng.binomial(at_bats, rng.beta(100, 285, 4000))

fitted = fm.bayes.shrink_binomial(hits, at_bats, method="empirical")
print(fitted)

for prior in fitted.prior, fm.Beta(7, 21):
    print(f"\nUnder a prior with the mean {prior.mean():.3f} and the sd {prior.std():.3f}:")
    print(fm.bayes.shrink_binomial([353, 4], [1000, 10], prior=prior).to_pandas().round(4))
