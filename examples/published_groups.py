"""Four published hierarchies, fitted in both ways.

    python examples/published_groups.py FOLDER

The data are not part of fastmc. The folder has these files, with these columns:

- efron_morris.csv (hits, at_bats): batters of 1970, from Efron and Morris (1975).
- rat_tumors.csv (tumors, rats): control groups of rats, from Tarone (1982).
- pumps.csv (failures, hours): pumps of a power plant, from Gaver and O'Muircheartaigh (1987).
- eight_schools.csv (effect, stderr): effects of coaching, from Rubin (1981).
"""

import sys
from pathlib import Path

import pandas as pd

import fastmc as fm

PUMPS = fm.Exponential(1), fm.Gamma(0.1, rate=1)
SCHOOLS = fm.Normal(0, 5), fm.Cauchy(0, 5).truncate(0)

for name, shrink, columns, hyperprior in [
    ("efron_morris", fm.bayes.shrink_binomial, ["hits", "at_bats"], None),
    ("rat_tumors", fm.bayes.shrink_binomial, ["tumors", "rats"], None),
    ("pumps", fm.bayes.shrink_poisson, ["failures", "hours"], PUMPS),
    ("eight_schools", fm.bayes.shrink_normal, ["effect", "stderr"], SCHOOLS),
]:
    table = pd.read_csv(Path(sys.argv[1], f"{name}.csv"))
    data = [table[column] for column in columns]
    full = shrink(*data, hyperprior=hyperprior)
    print(name, shrink(*data, method="empirical"), full, full.hyperposterior, sep="\n")
    print(full.to_pandas().tail(3).round(4), end="\n\n")
