"""What the benchmarks on raw tables share: their splits, their loss, and their clock."""

import time

import numpy as np
from harness import mixed_tables
from joblib import Memory
from sklearn.metrics import log_loss

DATA = "the folder of regression/, mixed/ and large/"


def regressions(folder, only=None):
    """Yield the name, the frame and the target of each table, shuffled, with text as categories."""
    for name, frame, y in shuffled(folder, "regression"):
        if only is None or name in only:
            text = frame.select_dtypes(exclude="number")
            yield name, frame.astype(dict.fromkeys(text, "category")), y


def split(frame, y, n_train: int, start: int = 0):
    """Return `n_train` rows from `start` but at most 70% of all, and the next 3,000."""
    cut = start + min(n_train, int(0.7 * len(y)))
    return frame.iloc[start:cut], y[start:cut], frame.iloc[cut : cut + 3000], y[cut : cut + 3000]


def timed(function, *arguments):
    """Return a call's result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def splits(folder, group: str, n_rows: int):
    """Yield the name and the `split` of each table in a group.

    The group is "regression", "two classes" or "more classes".
    Past 1,000 rows, short tables are left out, and so is mushroom, on which every model is perfect.
    """
    kind = "regression" if group == "regression" else "classification"
    for name, frame, y in shuffled(folder, kind):
        if kind == "classification":
            classes, y = np.unique(y, return_inverse=True)
            if (len(classes) == 2) != (group == "two classes"):
                continue
        if n_rows <= 1000 or (len(y) >= 0.8 * n_rows and name != "mushroom"):
            yield name, *split(frame, y, n_rows)


def held_out_loss(model, X, y, group: str) -> float:
    """Return the RMSE over the targets' deviation, or the log loss on the known classes."""
    if group == "regression":
        return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)) / y.std())
    seen = np.isin(y, model.classes_)
    return log_loss(y[seen], model.predict_proba(X[seen]), labels=model.classes_)


def measure(key, make, group, split, n_predictions=25):
    """Return a model's loss, the CPU seconds of its fit, and the milliseconds to predict a row.

    The `key` names the model and the split, for `remembering`.
    """
    X, y, X_test, y_test = split
    model, seconds = timed(make(group, X).fit, X, y)
    latency = np.median([timed(model.predict, X_test[:1])[1] for _ in range(n_predictions)])
    return held_out_loss(model, X_test, y_test, group), seconds, 1000 * latency


def remembering(folder):
    """Return a `measure` that keeps its results in a `folder`, if there is one."""
    return Memory(folder, verbose=0).cache(measure, ignore=["make", "split"])


def shuffled(folder, kind, families=("large", "mixed", ".")):
    """Yield the name, the frame and the target of each table of a kind, in a random order."""
    tables = mixed_tables(folder, kind, families)
    for name, frame, y in sorted(tables, key=lambda table: table[0]):
        frame = frame.sample(frac=1, random_state=0)
        yield name, frame, y[frame.index]
