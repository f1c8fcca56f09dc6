"""Small tables, and the parts of a fit on them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_ck import ConjugateGPClassifier, ConjugateGPRegressor

from ..helpers import rows

#: Each likelihood and judge, by the kind of target that calls for it.
KINDS = ["squared_error", "poisson", "gamma", "two", "three"]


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
    }[kind]
    if kind in ("two", "three"):
        return ConjugateGPClassifier(**arguments), X, y
    return ConjugateGPRegressor(loss=kind, **arguments), X, y


def task_and_variables(model, X, y, weights=None, turned=False):
    """Fit, and return the encoded data with hyperparameters that are all different."""
    task = model.fit(X, y, weights)._model.task
    space = task.learner.space
    zeros = space.with_turn(space.zeros()) if turned else space.zeros()
    return task, np.random.default_rng(5).normal(size=len(zeros)) / 2
