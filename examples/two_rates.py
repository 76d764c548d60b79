"""Which of two groups has the higher rate? 48 men had 23 unhealthy teeth, and 57 women had 33."""

import fastmc as fm

rates = fm.bayes.gamma_poisson([23, 33], fm.Gamma(1, rate=1), exposure=[48, 57], axis=())
print(f"Men: {rates[0]}. Women: {rates[1]}.")
print("P(women's rate > men's) =", fm.expect(lambda rate: rate[1] > rate[0], rates, rng=1))
