"""Two people start far apart about a chance of 0.3, and come to agree as the data grow."""

import numpy as np

import fastmc as fm

flips = np.random.default_rng(1).random(100_000) < 0.3
doubter, believer, seen = fm.Beta(2, 18), fm.Beta(18, 2), 0

print("  flips  doubter  believer     gap")
for total in 0, 10, 100, 1_000, 10_000, 100_000:
    new, seen = flips[seen:total], total
    doubter, believer = (fm.bayes.beta_binomial(new, 1, prior) for prior in (doubter, believer))
    low, high = doubter.mean(), believer.mean()
    print(f"{total:7,}  {low:7.4f}  {high:8.4f}  {high - low:6.4f}")
