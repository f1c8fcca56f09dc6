"""`explain` recovers each column's effect, and `feature_importances_` its share of the variance."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import arguments, save

from sklearn_ck import ConjugateGPRegressor

args = arguments(__file__, __doc__)
rng, n = np.random.default_rng(0), 30 if args.small else 400
X = pd.DataFrame(
    {
        "temperature": rng.uniform(20, 100, n),
        "pressure": rng.uniform(1, 5, n),
        "catalyst": rng.choice(["Cu", "Ni", "Pd", "Pt"], n),
        "sample id": rng.permutation(n),
    }
)
effects = np.c_[
    -(((X["temperature"] - 70) / 15) ** 2),
    3.0 * (X["pressure"] > 3),
    X["catalyst"].map({"Cu": 0, "Ni": 1, "Pd": 5, "Pt": 3}),
    np.zeros(n),
]
model = ConjugateGPRegressor().fit(X, 60 + effects.sum(axis=1) + rng.normal(0, 1, n))
contributions = model.explain(X)

figure = plt.figure(figsize=(11, 5), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=[2, 1])
true_contributions = effects - effects.mean(axis=0)
for j, ax in enumerate(left.subplots(2, 2, sharey=True).flat):
    ax.plot(X.iloc[:, j], contributions[:, j], "o", markersize=5, label="explain")
    ax.plot(X.iloc[:, j], true_contributions[:, j], "k.", markersize=2, label="truth")
    ax.set_xlabel(X.columns[j])
ax.legend(loc="lower right")
left.supylabel("contribution to the prediction", fontsize="medium")

ax, places, variances = right.subplots(), np.arange(X.shape[1]), effects.var(axis=0)
ax.barh(places - 0.2, model.feature_importances_, 0.4, label="feature_importances_")
ax.barh(places + 0.2, variances / variances.sum(), 0.4, color="k", label="truth")
ax.set_yticks(places, X.columns)
ax.set(xlabel="share of the variance", ylim=(3.6, -0.6))
ax.legend(loc="lower right")
save(figure, args)
