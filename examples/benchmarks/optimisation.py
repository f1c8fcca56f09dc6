"""Bayesian optimisation by expected improvement, beside a Matérn process and random search."""

import copy
import warnings

import numpy as np
from harness import command_line, header, read_table, row
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from splits import timed

from sklearn_ck import ConjugateGPRegressor

parser = command_line(__doc__, "the folder of regression/")
parser.add_argument("--seeds", type=int, default=20)
args = parser.parse_args()
N_RANDOM, N_EVALUATIONS, N_SEEDS = (5, 6, 1) if args.small else (5, 30, args.seeds)
warnings.simplefilter("ignore", ConvergenceWarning)  # The Matérn's noise reaches its bound.
mixes, strengths = read_table(args.data / "regression" / "concrete.csv.gz")
mixes, strengths = (mixes - mixes.min(axis=0)) / np.ptp(mixes, axis=0), strengths.astype(float)


# Each problem returns its candidates, scaled to the unit cube, and the values to be minimised.
def branin(rng):
    X = rng.random((1000, 2))
    a, b = 15 * X[:, 0] - 5, 15 * X[:, 1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return X, valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(rng):
    X = rng.random((1000, 6))
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    return X, -np.exp(-np.sum(steepness * (X[:, None] - centres) ** 2, axis=2)) @ [1, 1.2, 3, 3.2]


def concrete(rng):
    order = rng.permutation(len(mixes))
    return mixes[order], -strengths[order]


def matern(n_columns):
    kernel = 1.0 * Matern(np.ones(n_columns), (1e-2, 1e2), nu=2.5) + WhiteKernel(1e-3, (1e-8, 1))
    return GaussianProcessRegressor(kernel, normalize_y=True)


def regret(model, X, y):
    """Return by how much a search misses the best candidate. The first few are its start."""
    tried = list(range(N_RANDOM if model else N_EVALUATIONS))
    while len(tried) < N_EVALUATIONS:
        mean, std = model.fit(X[tried], y[tried]).predict(X, return_std=True)
        z = (y[tried].min() - mean) / std
        improvement = std * (z * norm.cdf(z) + norm.pdf(z))
        improvement[tried] = -1
        tried.append(improvement.argmax())
    return y[tried].min() - y.min()


makers = {
    "ours": lambda _: ConjugateGPRegressor(warm_start=True),
    "Matérn": matern,
    "random": lambda _: None,
}
header("problem", "search", "found the best", "median regret", "mean regret", "CPU seconds a run")
for name, problem in {"Branin": branin, "Hartmann-6": hartmann, "concrete": concrete}.items():
    pools = [problem(np.random.default_rng(seed)) for seed in range(N_SEEDS)]
    for search, make in makers.items():
        regrets, seconds = np.transpose([timed(regret, make(X.shape[1]), X, y) for X, y in pools])
        figures = (f"{x:.2f}" for x in (np.median(regrets), regrets.mean(), seconds.mean()))
        row(name, search, f"{np.sum(regrets == 0)} of {N_SEEDS}", *figures)

header("200 rows and one more", "cold fit", "warm fit", "ratio")
for name, problem in {"Hartmann-6": hartmann, "concrete": concrete}.items():
    X, y = (each[: 9 if args.small else 201] for each in problem(np.random.default_rng(0)))
    last = ConjugateGPRegressor(warm_start=True).fit(X[:-1], y[:-1])
    pairs = [(ConjugateGPRegressor(), copy.deepcopy(last)) for _ in range(1 if args.small else 7)]
    cold, warm = np.median([[timed(model.fit, X, y)[1] for model in pair] for pair in pairs], 0)
    row(name, f"{1000 * cold:.0f} ms", f"{1000 * warm:.0f} ms", f"{warm / max(cold, 1e-6):.2f}")
