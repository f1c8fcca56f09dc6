"""Learned scales against noise columns, and their cost as rows and features grow."""

from functools import partial

import numpy as np
from harness import command_line, header, peak_megabytes, race, read_table, row
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from sklearn_ck import ConjugateRidge

args = command_line(__doc__, "the folder of regression/").parse_args()
X, y = read_table(args.data / "regression" / "concrete.csv.gz")
models = ConjugateRidge(), ConjugateRidge(learn_scales=False), HistGradientBoostingRegressor()
folds = KFold(3, shuffle=True, random_state=0)

header("R² on concrete", "ours", "no scales", "boosting")
for n_noise in (0, 30):
    noisy = scale(np.c_[X, np.random.default_rng(0).normal(size=(len(X), n_noise))])
    scores = (cross_val_score(model, noisy, y.astype(float), cv=folds).mean() for model in models)
    row(f"with {n_noise} noise columns", *(f"{score:.3f}" for score in scores))

header("Friedman's first problem", "R²", "no scales", "time to learn them", "memory")
for n, d in [(40, 5)] if args.small else [(5000, 10), (50_000, 10), (1000, 5000)]:
    X, y = make_friedman1(n + 1000, d, noise=1, random_state=0)
    X, options = scale(X), {"alpha": 0.01, "solver": "nystroem", "n_components": 200}
    pair = [ConjugateRidge(**options if d < n else {}, learn_scales=on) for on in (True, False)]
    fits = [partial(model.fit, X[:n], y[:n]) for model in pair]
    with_scales, without = race(*fits, rounds=1)
    scores = (f"{model.score(X[n:], y[n:]):.3f}" for model in pair)
    row(
        f"{n:,} x {d:,}",
        *scores,
        f"{with_scales - without:.1f} s",
        f"{peak_megabytes(fits[0]):.0f} MB",
    )
