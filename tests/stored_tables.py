"""Stored Gaussian processes and encoders: one for each route that stores something different.

``python -m tests.stored_tables`` records them in today's format. It never rewrites a record.
"""

import lzma
import pickle
import warnings
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

import sklearn_ck as ck
from sklearn_ck._stored.formats import FORMAT
from sklearn_ck.gaussian_process import fitting

from .released import DATA

#: Under this budget a small table is cut into blocks, and Adam learns a mixing matrix.
LOCAL = {"solver": "local", "memory_budget": 1}


def table(n, seed):
    """Return a column of every kind that format 2 knew, and a signal on them."""
    rng = np.random.default_rng(seed)
    x, z, amount = rng.normal(size=n), rng.normal(size=n), rng.lognormal(0, 1.5, n)
    guests, days = rng.integers(24, size=n), rng.integers(0, 800, n)
    shops = np.where(rng.random(n) < 0.3, rng.integers(24, size=n), 7 * guests % 24)
    colours = rng.choice(np.array(["red", "Red", "red ", None]), n)
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.1, np.nan, x),
            "z": np.where(np.arange(n) % 40 == 3, -9999, z),
            "amount": amount,
            "guest": [f"g{i}" for i in guests],
            "shop": pd.Categorical(shops),
            "colour": colours,
            "price": rng.choice(["1.5", "2.5", "10"], n),
            "member": rng.random(n) < 0.4,
            "day": pd.to_datetime(18_000 + days, unit="D", utc=True),
            "wait": pd.to_timedelta(rng.integers(0, 999, n), unit="m"),
            "row": rng.permutation(n),
            "id": [f"n{seed}-{i}" for i in range(n)],
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    signal = x * z / 2 + np.log(amount) / 3 + (shops != 7 * guests % 24) + (colours == "Red")
    return X, signal - 0.5 + days / 1000


def plain(X):
    """Return a frame as lists, which any release of pandas opens."""
    return {name: [None if pd.isna(c) else _plain(c) for c in X[name].tolist()] for name in X}


def _plain(cell):
    if isinstance(cell, pd.Timestamp):
        return cell.to_pydatetime()
    return cell.to_pytimedelta() if isinstance(cell, pd.Timedelta) else cell


def specimens():
    """Yield a name and a fitted estimator."""
    yield "encoder", ck.TableEncoder(n_bins=4, max_categories=9).fit(table(100, 0)[0])
    for solver, n, options in [("exact", 100, {"solver": "exact"}), ("local", 220, LOCAL)]:
        (X, f), rng = table(n, 0), np.random.default_rng(1)
        targets = {
            "squared_error": 50 + 7 * f + 3 * rng.normal(size=n),
            "poisson": rng.poisson(2 * np.exp(f / 2)),
            "gamma": rng.gamma(4, 100 * np.exp(f / 2)),
            "two_classes": rng.random(n) < expit(3 * f),
            "three_classes": np.digitize(f + rng.normal(size=n) / 2, [0, 1]),
        }
        for kind, y in targets.items():
            name, weights = f"{kind}_{solver}", 1 + np.arange(n) % 2
            if kind.endswith("classes"):
                yield name, ck.ConjugateGPClassifier(**options).fit(X, y, weights)
                continue
            model = ck.ConjugateGPRegressor(loss=kind, **options).fit(X, y, weights)
            yield name, model
            answers(model, X)  # It learns the noise, and the baseline of the explanations.
            yield f"{name}_with_noise", model
    yield from _later_specimens()


def _later_specimens():
    """Yield the kinds of state that format 2 did not have."""
    (X, f), rng = table(220, 0), np.random.default_rng(1)
    y, subjects = f + rng.laplace(size=220) / 3, np.arange(220) // 4
    median = ck.ConjugateGPRegressor(loss="absolute_error").fit(X[:100], y[:100])
    answers(median, X)
    yield "absolute_error_with_noise", median
    yield "groups", ck.ConjugateGPClassifier().fit(X[:100], y[:100] > 0, groups=subjects[:100])
    with mock.patch.object(fitting, "costlier_form_pays", return_value=True):
        yield "bernoulli", ck.ConjugateGPClassifier(**LOCAL).fit(X, y > 0)


def answers(model, X):
    """Return all that a fitted estimator can say of some rows."""
    if isinstance(model, ck.TableEncoder):
        return {"features": model.transform(X), "names": model.get_feature_names_out()}
    found = {"explain": model.explain(X), "importances": model.feature_importances_}
    if isinstance(model, ck.ConjugateGPClassifier):
        return found | {"logits": model.decision_function(X)}
    mean, std = model.predict(X, return_std=True)
    return found | {"mean": mean, "std": std, "interval": model.predict_interval(X)}


def record():
    folder = DATA / "tables" / f"format_{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    X = table(100, 0)[0][:20].assign(x=table(20, 1)[0]["x"].clip(-2, 2))
    for name, model in specimens():
        if not (path := folder / f"{name}.pkl.xz").exists():
            stored = pickle.dumps(model, protocol=4)
            record = stored, plain(X), answers(pickle.loads(stored), X)
            path.write_bytes(lzma.compress(pickle.dumps(record, protocol=4)))


if __name__ == "__main__":
    warnings.simplefilter("error")
    record()
