"""A coin's chance of heads: exactly, by simulation, on another scale, and under a hierarchy."""

import math

import fastmc as fm

print("6 heads in 10 flips, under a flat prior:")
print(fm.bayes.beta_binomial(6, 10).summary())

coin = fm.bayes.beta_binomial(3, 10)
draws = fm.Samples(coin.sample(1e6, rng=1))
print(f"\n3 in 10 give {coin}. Exactly, and from a million draws:")
print(f"P(chance <= 0.5)  {coin.cdf(0.5):.6f}  {draws.cdf(0.5):.6f}")
print(f"10% quantile      {coin.ppf(0.1):.6f}  {draws.ppf(0.1):.6f}")

log_odds = coin.transform(lambda p: math.log(p / (1 - p)))
print(f"Its log-odds have the mean {log_odds.mean():.6f} and the variance {log_odds.var():.6f}.")

print("\n6 in 10 again, where the prior is Beta(k, k) and k has a prior too:")
for terms in 1, 10, 100, 10_000, None:
    mixed = fm.bayes.catalan_coin(6, 10, terms)
    print(f"{terms or 'all':>6} terms: mean {mixed.mean():.9f}, P(k = 1) {mixed.weights(1):.4f}")
