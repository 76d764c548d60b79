"""A rate from counts, under two priors, and a check of the Poisson model.

The counts are asbestos fibres on 23 grid squares, from Rice's Mathematical Statistics and Data
Analysis.
"""

import numpy as np

import fastmc as fm

FIBRES = [31, 29, 19, 18, 31, 28, 34, 27, 34, 30, 16, 18]
FIBRES += [26, 27, 27, 18, 24, 22, 28, 24, 21, 17, 24]

for prior in fm.Gamma.from_moments(mean=15, sd=5), fm.Uniform(0, 100):
    rate = fm.bayes.gamma_poisson(FIBRES, prior)
    print(f"Under {prior}:\n{rate.summary()}\n")

next_square = fm.bayes.predictive(rate, fm.Poisson, 100_000, rng=1)
print("95% of further squares should have {:.0f} to {:.0f}.".format(*next_square.interval()))
print("Their variance:", fm.bayes.predictive_check(FIBRES, rate, fm.Poisson, np.var, rng=1))
