"""Choosing the next experiment by expected improvement, among numbers and categories."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import arguments, save
from scipy.stats import norm

from sklearn_ck import ConjugateGPRegressor

args = arguments(__file__, __doc__)
n_runs, n_random, n_experiments = (1, 6, 8) if args.small else (10, 6, 30)
rng, n = np.random.default_rng(0), 2000
candidates = pd.DataFrame(
    {
        "temperature": rng.uniform(20, 120, n),
        "hours": rng.uniform(1, 12, n),
        "catalyst": rng.choice(["Cu", "Ni", "Pd", "Pt"], n),
        "solvent": rng.choice(["water", "ethanol", "toluene"], n),
    }
)

# A simulated reaction. Each catalyst has its own best temperature.
best_temperature = candidates["catalyst"].map({"Cu": 100, "Ni": 85, "Pd": 65, "Pt": 50})
yields = np.array(
    candidates["catalyst"].map({"Cu": 60, "Ni": 75, "Pd": 95, "Pt": 80})
    * candidates["solvent"].map({"water": 0.6, "ethanol": 1, "toluene": 0.8})
    * np.exp(-(((candidates["temperature"] - best_temperature) / 40) ** 2))
    * (1 - np.exp(-candidates["hours"] / 4))
)


def search(start):
    """Return the candidates that are tried, in order. Each measurement is noisy."""
    measured, tried = yields + rng.normal(0, 1, n), list(start)
    model = ConjugateGPRegressor(warm_start=True)
    while len(tried) < n_experiments:
        model.fit(candidates.iloc[tried], measured[tried])
        mean, std = model.predict(candidates, return_std=True)
        z = (mean - mean[tried].max()) / std
        improvement = std * (z * norm.cdf(z) + norm.pdf(z))
        improvement[tried] = -1
        tried.append(improvement.argmax())
    return tried


random = np.array([rng.choice(n, n_experiments, replace=False) for _ in range(n_runs)])
guided = np.array([search(run[:n_random]) for run in random])

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
steps = np.arange(1, n_experiments + 1)
for label, runs in {"expected improvement": guided, "random search": random}.items():
    best = np.maximum.accumulate(yields[runs], axis=1)
    left.plot(steps, np.median(best, axis=0), label=label)
    left.fill_between(steps, *np.quantile(best, [0.25, 0.75], axis=0), alpha=0.2)
left.axhline(yields.max(), color="k", linestyle=":", label="the best candidate")
left.set(xlabel="experiments", ylabel="yield (%)")
left.set_title(f"The best so far: median and quartiles of {n_runs} runs")
left.legend(loc="lower right")
for catalyst, group in candidates.iloc[guided[0]].assign(step=steps).groupby("catalyst"):
    right.scatter(group["step"], yields[group.index], label=catalyst)
right.set(xlabel="experiment", title="What the first run tried")
right.legend(title="catalyst", loc="lower right")
save(figure, args)
