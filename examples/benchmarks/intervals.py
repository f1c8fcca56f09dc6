"""Prediction intervals beside a Gaussian one, quantile boosting and MAPIE."""

import logging
from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import command_line, header, row
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingRegressor
from splits import DATA, regressions, split, timed

from sklearn_ck import ConjugateGPRegressor

parser = command_line(__doc__, DATA)
parser.add_argument("--rows", type=int, default=700, help="training rows")
parser.add_argument("--splits", type=int, default=1, help="disjoint training sets of each table")
args = parser.parse_args()
LEVELS = [0.05, 0.95, 0.25, 0.75, 0.005, 0.995]
booster = partial(HistGradientBoostingRegressor, loss="quantile", random_state=0)


def gaussian(model, X):
    """Return the interval of the same fit with one noise level, which is not a public figure."""
    mean, std = model.predict(X, return_std=True)
    fitted = model._fit.model
    shares = fitted.outputs(model._features(X))[1]
    noise = fitted.likelihood.unit * np.sqrt([p.dispersion for p in fitted.processes] @ shares)
    return mean + np.hypot(std, noise) * norm.ppf(LEVELS)[:, None]


def boosting(X, y, X_test):
    return np.array([booster(quantile=level).fit(X, y).predict(X_test) for level in LEVELS[:2]])


def mapie(X, y, X_test):
    """Return conformalised quantile regression's interval. A quarter of the rows calibrate it."""
    from mapie.regression import ConformalizedQuantileRegressor

    cut, is_category = len(y) * 3 // 4, (X.dtypes == "category").to_numpy()
    X, X_test = (  # It takes only numbers.
        part.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(float)
        for part in (X, X_test)
    )
    models = [
        booster(quantile=level, categorical_features=is_category).fit(X[:cut], y[:cut])
        for level in (0.05, 0.95, 0.5)
    ]
    peer = ConformalizedQuantileRegressor(models, confidence_level=0.9, prefit=True)
    return peer.conformalize(X[cut:], y[cut:]).predict_interval(X_test)[1][:, :, 0].T


def figures(bounds, y):
    """Return the 90% interval's score, coverage, and that in its widest fifth; then 50% and 99%."""
    inside = (bounds[::2] <= y) & (y <= bounds[1::2])
    low, high = bounds[:2]
    score = np.mean(high - low + 2 / 0.1 * (np.maximum(low - y, 0) + np.maximum(y - high, 0)))
    widest = high - low >= np.quantile(high - low, 0.8)
    others = inside[1:].mean(axis=1) if len(inside) > 1 else [np.nan] * 2
    return [score, inside[0].mean(), inside[0, widest].mean(), *others]


def measure(X, y, X_test, y_test):
    """Return a row of `figures` and CPU seconds for each method. Scores are over the Gaussian's."""
    model, fitting = timed(ConjugateGPRegressor().fit, X, y)
    quantiles, more = timed(model.predict_quantiles, X_test, LEVELS)
    found = [(quantiles.T, fitting + more), (gaussian(model, X_test), fitting)]
    found += [timed(peer, X, y, X_test) for peer in peers.values()]
    table = np.array([[*figures(bounds, y_test), seconds] for bounds, seconds in found])
    table[:, 0] /= table[1, 0]
    return table


peers = {"quantile boosting": boosting}
if find_spec("mapie") and not args.small and args.rows >= 100:  # It refuses fewer.
    peers["MAPIE"] = mapie
    logging.disable(logging.INFO)  # It logs each time that its quantiles cross.
names, results = ["ours", "Gaussian", *peers], []
header("table", "coverage", "widest fifth", "score", *(f"score of {name}" for name in peers))
for name, frame, y in regressions(args.data, ["yacht"] if args.small else None):
    if args.small or len(y) >= max(2500, 0.8 * args.rows):
        splits = (split(frame, y, args.rows, i * args.rows) for i in range(args.splits))
        results.append(table := np.mean([measure(*each) for each in splits], axis=0))
        row(name, *(f"{cell:.3f}" for cell in (*table[0, [1, 2, 0]], *table[2:, 0])))

header("interval", "score", "90%", "widest fifth", "50%", "99%", "worst table", "CPU seconds")
means, worst = np.mean(results, axis=0), np.min(results, axis=0)[:, 1]
for name, (*cells, seconds), least in zip(names, means, worst, strict=True):
    row(name, *("" if np.isnan(c) else f"{c:.3f}" for c in (*cells, least)), f"{seconds:.1f}")
