"""Small tables, and the parts of a fit on them."""

from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor
from sklearn_ck.gaussian_process import fitting

from ..helpers import rows

#: Under this budget a small table is cut into blocks, and learned in batches.
LOCAL = {"solver": "local", "memory_budget": 1}

#: Each likelihood and objective, by the kind of target that calls for it.
KINDS = ["squared_error", "absolute_error", "poisson", "gamma", "two", "three"]


def frame(n, seed=0):
    """Return a table with every group: lines, steps, a flag and levels."""
    X, rng = rows(n, 3, seed), np.random.default_rng(seed + 1)
    gappy = np.where(rng.random(n) < 0.2, np.nan, X[:, 2])
    levels, binary = rng.choice(list("abcd"), n), 1.0 * (rng.random(n) < 0.4)
    return pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "gappy": gappy, "two": binary, "c": levels})


def problem(kind, n, seed=0, **arguments):
    """Return an estimator, a table and its targets."""
    X, rng = frame(n, seed), np.random.default_rng(seed + 2)
    f = (X.x + np.sin(2 * X.z) * (X.c < "c")).to_numpy()
    y = {
        "squared_error": f + rng.normal(size=n) / 3,
        "poisson": rng.poisson(np.exp(f)),
        "gamma": rng.gamma(4, np.exp(f) / 4),
        "two": 1 * (rng.random(n) < expit(2 * f)),
        "three": np.digitize(f + rng.normal(size=n) / 2, [-0.5, 0.5]),
        "absolute_error": f + rng.laplace(size=n) / 4,
    }[kind]
    if kind in ("two", "three"):
        return ConjugateGPClassifier(**arguments), X, y
    return ConjugateGPRegressor(loss=kind, **arguments), X, y


def kernel_and_problem(model, X, y, weights=None, mixed=False):
    """Fit, and return a kernel whose hyperparameters are all different, and the fit's `Problem`."""
    with mock.patch.object(fitting, "learn_sharp", wraps=fitting.learn_sharp) as learn:
        model.fit(X, y, weights)
    start, found = learn.call_args.args
    start = start.for_many_rows() if mixed else start
    return start.with_theta(np.random.default_rng(5).normal(size=len(start.theta)) / 2), found


def covered(model, X, y, **options):
    low, high = model.predict_interval(X, coverage=0.9, **options).T
    return np.mean((low <= y) & (y <= high))
