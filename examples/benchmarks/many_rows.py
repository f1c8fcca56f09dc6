"""The Gaussian process beside CatBoost and GPBoost, on a generated table with large categories.

A cell has the loss, and the seconds of the fit by the clock.
"""

import pickle
import resource
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import peers
from harness import command_line, header, race, row, seconds
from joblib import cpu_count
from splits import held_out_loss

#: The levels of each category, by how many are large.
LEVELS = {1: [2, 5, 12, 50, 1000], 3: [2, 5, 600, 1500, 3000]}

PEERS = {"CatBoost": partial(peers.CatBoost, threads=cpu_count())} if peers.HAS_CATBOOST else {}
PEERS |= {"GPBoost": peers.GPBoost} if peers.HAS_GPBOOST else {}

parser = command_line(__doc__)
parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 100_000])
parser.add_argument("--groups", nargs="+", default=["regression", "two classes"])
parser.add_argument("--large", type=int, nargs="+", choices=LEVELS, default=list(LEVELS))
parser.add_argument("--loss", choices=["poisson", "gamma"], help="regress counts or prices")
parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
parser.add_argument("--n-jobs", type=int)
args = parser.parse_args()


def table(n, group, n_large, seed):
    """Friedman's first problem, with effects of categories, gaps, and useless columns."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 15))).add_prefix("x")
    y = 10 * np.sin(np.pi * X.x0 * X.x1) + 20 * (X.x2 - 0.5) ** 2 + 10 * X.x3 + 5 * X.x4
    for j, n_levels in enumerate(LEVELS[n_large]):
        codes = (n_levels * rng.random(n) ** 2).astype(int)
        X[f"c{j}"] = np.array([f"level {i}" for i in range(n_levels)], dtype=object)[codes]
        y += np.sin(codes * (j + 1.0)) * (2 * X.x5 if j == 1 else 1)
    X.loc[rng.random(n) < 0.05, "x4"] = np.nan
    y = y.to_numpy() + rng.normal(size=n)
    if group != "regression":
        return X, (y > 16).astype(int)
    means = np.exp(y / 6)
    return X, {None: y, "poisson": rng.poisson(means), "gamma": rng.gamma(5, means / 5)}[args.loss]


def fitted(model, group, train, test):
    """Fit a model, and return its cell."""
    time = seconds(partial(model.fit, *train))
    return f"{held_out_loss(model, *test, group):.4f}, {time:.0f} s"


rivals = [] if args.small else args.peers
serving = "10,000 predictions", "one", "pickle", "over the table", "peak so far"
header("task", "large categories", "rows", "Gaussian process", *rivals, *serving)
for n_rows, n_large, group in product([100] if args.small else args.rows, args.large, args.groups):
    X, y = train = table(n_rows, group, n_large, 0)
    test = table(100 if args.small else 10_000, group, n_large, 1)
    peers.process(group, X).fit(X[:200], y[:200])  # Loads the compiled loops.
    model = peers.process(group, X, n_jobs=args.n_jobs)
    if args.loss and group == "regression":
        model.set_params(loss=args.loss)
    ours = fitted(model, group, train, test)
    peak, size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, len(pickle.dumps(model))
    row(
        getattr(model, "loss", group) if args.loss else group,
        n_large,
        f"{n_rows:,}",
        ours,
        *(fitted(PEERS[name](group, X), group, train, test) for name in rivals),
        f"{seconds(partial(model.predict, test[0])):.1f} s",
        f"{1000 * race(partial(model.predict, X[:1]), rounds=1 if args.small else 7)[0]:.0f} ms",
        f"{size / 1e6:,.0f} MB",
        f"{size / (8 * X.size):.2f}",
        f"{peak / 2**20:.1f} GiB",
    )
