"""Cross-validate the untuned ridge estimators beside grid-searched RBF models."""

import subprocess
import sys
from functools import partial

import numpy as np
from harness import command_line, header, race, row, tables
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_ck import ConjugateRidge, ConjugateRidgeClassifier

parser = command_line(__doc__, "the folder of classification/ and regression/")
parser.add_argument("--rows", type=int, default=3000, help="the most rows of a table")
args = parser.parse_args()


def peer(kind, n_features):
    gammas = np.array([0.1, 0.3, 1, 3]) / n_features
    if kind == "classification":
        return GridSearchCV(SVC(), {"C": [1, 10, 100, 1000], "gamma": gammas}, cv=3)
    grid = {"alpha": [1e-3, 1e-2, 1e-1, 1], "gamma": gammas}
    search = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=3)
    return TransformedTargetRegressor(search, transformer=StandardScaler())


def measure(model, X, y):
    """Return the mean score, and the mean time to fit and to predict."""
    folds = KFold(2 if args.small else 3, shuffle=True, random_state=0)
    result = cross_validate(make_pipeline(StandardScaler(), model), X, y, cv=folds)
    return result["test_score"].mean(), (result["fit_time"] + result["score_time"]).mean()


def show(name, ours, theirs):
    times = f"{ours[1]:.2f} s", f"{theirs[1]:.2f} s", f"{ours[1] / theirs[1]:.2f}"
    row(name, f"{ours[0]:.4f}", f"{theirs[0]:.4f}", *times)


for kind, model in (
    ("classification", ConjugateRidgeClassifier()),
    ("regression", ConjugateRidge()),
):
    header(kind, "ours", "grid search", "our time", "its time", "ratio")
    results = []
    for name, X, y in tables(args.data, kind, args.rows):
        results.append([measure(model, X, y), measure(peer(kind, X.shape[1]), X, y)])
        show(name, *results[-1])
    show("**mean**", *np.mean(results, axis=0))

header("rows", "a fit on idle cores", "with one core kept busy", "ratio")
for n in (30,) if args.small else (300, 1000, 3000):
    X = np.random.default_rng(0).normal(size=(n, 10))
    fit, rounds = partial(ConjugateRidge().fit, X, np.sin(X[:, 0])), 1 if args.small else 3
    (idle,) = race(fit, rounds=rounds)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load:
        try:
            (busy,) = race(fit, rounds=rounds)
        finally:
            load.kill()
    row(n, f"{idle:.3f} s", f"{busy:.3f} s", f"{busy / idle:.1f}")
