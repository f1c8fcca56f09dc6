"""Pricing insurance: the cost of claims for each year insured, from policies of any length."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import arguments, save

from sklearn_ck import ConjugateGPRegressor

args = arguments(__file__, __doc__)
rng, n = np.random.default_rng(0), 40 if args.small else 4000


def claims_per_year(policies):
    by_age = 0.25 + 0.9 * np.exp((18 - policies["age"]) / 7)
    return by_age * np.where(policies["area"] == "city", 1.6, 1.0)


policies = pd.DataFrame({"age": rng.integers(18, 80, n), "area": rng.choice(["city", "rural"], n)})
exposure = rng.uniform(0.1, 1, n)  # The years for which each policy ran.
cost = rng.gamma(2 * rng.poisson(exposure * claims_per_year(policies)), 500)  # 1,000 a claim.

# The target is the cost for each year, and the exposure is its weight.
model = ConjugateGPRegressor(loss="poisson").fit(policies, cost / exposure, sample_weight=exposure)

figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for colour, area in (("C0", "city"), ("C1", "rural")):
    grid = pd.DataFrame({"age": np.arange(18, 80), "area": area})
    price, std = model.predict(grid, return_std=True)
    ax.plot(grid["age"], price, colour, label=f"{area}, ± 2 standard deviations")
    ax.fill_between(grid["age"], price - 2 * std, price + 2 * std, color=colour, alpha=0.2, lw=0)
    ax.plot(grid["age"], 1000 * claims_per_year(grid), colour, ls=":", label=f"{area}, true")
ratio = exposure @ model.predict(policies) / cost.sum()
title = f"{np.mean(cost == 0):.0%} of policies had no claim; premiums are {ratio:.0%} of the costs"
ax.set(xlabel="age", ylabel="expected cost for each year", title=title)
ax.legend()
save(figure, args)
