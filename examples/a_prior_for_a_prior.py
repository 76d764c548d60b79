"""If θ ~ Normal(θ₁, 1) and θ₁ ~ Normal(0, 1), then θ has the variance 2, and not the sd 2."""

import fastmc as fm

theta = fm.bayes.predictive(fm.Normal(0, 1), lambda centre: fm.Normal(centre, 1), 1e6, rng=1)
print(f"variance {theta.var():.2f}, sd {theta.std():.2f}")
