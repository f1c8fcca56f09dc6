"""Cross-validate the default networks beside the default MLPs, on tables of real data."""

import warnings

import numpy as np
from harness import command_line, header, row, tables
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_validate
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ck import SkeletonNetClassifier, SkeletonNetRegressor

parser = command_line(__doc__, "the folder of classification/ and regression/")
parser.add_argument("--rows", type=int, default=20_000, help="the most rows of a table")
args = parser.parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)
n_seeds, n_jobs = (1, 1) if args.small else (3, -1)


def scaled_mlp(random_state):
    mlp = MLPRegressor(random_state=random_state)
    return TransformedTargetRegressor(mlp, transformer=StandardScaler())


def measure(make, X, y):
    """Return the mean score, the worst seed's, and the mean time of a fit."""
    scores, times = [], []
    for seed in range(n_seeds):
        model = make_pipeline(StandardScaler(), make(random_state=seed))
        folds = KFold(4, shuffle=True, random_state=seed)
        result = cross_validate(model, X, y, cv=folds, n_jobs=n_jobs, error_score="raise")
        scores.append(result["test_score"].mean())
        times.append(result["fit_time"].mean())
    return np.mean(scores), min(scores), np.mean(times)


def show(name, ours, theirs):
    scores = (f"{score:.4f}" for score in (ours[0], theirs[0], ours[1], theirs[1]))
    row(name, *scores, f"{ours[2]:.2f} s", f"{theirs[2]:.2f} s")


total = np.zeros(2)
for kind, *makers in (
    ("classification", SkeletonNetClassifier, MLPClassifier),
    ("regression", SkeletonNetRegressor, scaled_mlp),
):
    header(kind, "ours", "MLP", "our worst seed", "its worst seed", "our fit", "its fit")
    results = []
    for name, X, y in tables(args.data, kind, args.rows):
        results.append([measure(make, X, y) for make in makers])
        show(name, *results[-1])
    show("**mean**", *np.mean(results, axis=0))
    total += np.sum(results, axis=0)[:, 2]
print(f"\nSummed over the tables, our fits take {total[0] / total[1]:.2f} of the MLPs' time.")
