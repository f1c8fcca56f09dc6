"""The Gaussian process beside default CatBoost, on a generated table of 20 mixed columns."""

import pickle
import resource
from functools import partial

import numpy as np
import pandas as pd
import peers
from harness import command_line, header, race, row, seconds
from splits import held_out_loss

parser = command_line(__doc__)
parser.add_argument("--rows", type=int, nargs="+", default=[5000, 20_000, 100_000])
parser.add_argument("--groups", nargs="+", default=["regression", "two classes"])
parser.add_argument("--loss", choices=["poisson", "gamma"], help="regress counts or prices")
parser.add_argument("--no-catboost", action="store_true", help="leave it out even if installed")
parser.add_argument("--n-jobs", type=int)
args = parser.parse_args()


def table(n, group, seed):
    """Friedman's first problem, with effects of categories, gaps, and useless columns."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 15))).add_prefix("x")
    y = 10 * np.sin(np.pi * X.x0 * X.x1) + 20 * (X.x2 - 0.5) ** 2 + 10 * X.x3 + 5 * X.x4
    for j, n_levels in enumerate([2, 5, 12, 50, 1000]):
        codes = (n_levels * rng.random(n) ** 2).astype(int)
        X[f"c{j}"] = np.array([f"level {i}" for i in range(n_levels)], dtype=object)[codes]
        y += np.sin(codes * (j + 1.0)) * (2 * X.x5 if j == 1 else 1)
    X.loc[rng.random(n) < 0.05, "x4"] = np.nan
    y = y.to_numpy() + rng.normal(size=n)
    if group != "regression":
        return X, (y > 16).astype(int)
    means = np.exp(y / 6)
    return X, {None: y, "poisson": rng.poisson(means), "gamma": rng.gamma(5, means / 5)}[args.loss]


header(
    "task",
    "rows",
    "fit",
    "CatBoost's",
    "loss",
    "CatBoost's",
    "10,000 predictions",
    "one prediction",
    "boosting's",
    "pickle",
    "peak so far",
)
for n_rows in [100] if args.small else args.rows:
    for group in args.groups:
        (X, y), (X_test, y_test) = (
            table(n_rows, group, 0),
            table(min(n_rows, 10_000) if args.small else 10_000, group, 1),
        )
        peers.process(group, X).fit(X[:200], y[:200])  # Loads the compiled loops.
        model = peers.process(group, X, n_jobs=args.n_jobs)
        if args.loss and group == "regression":
            model.set_params(loss=args.loss)
        fit = f"{seconds(partial(model.fit, X, y)):.1f} s"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        theirs = ["", ""]
        if peers.HAS_CATBOOST and not (args.small or args.no_catboost):
            peer = peers.CatBoost(group, X)
            theirs = [
                f"{seconds(partial(peer.fit, X, y)):.1f} s",
                f"{held_out_loss(peer, X_test, y_test, group):.4f}",
            ]
        loss = f"{held_out_loss(model, X_test, y_test, group):.4f}"
        many = f"{seconds(partial(model.predict, X_test)):.2f} s"
        typed = X.astype(dict.fromkeys(["c0", "c1", "c2", "c3"], "category")).drop(columns="c4")
        trees = (
            peers.boosting(group, typed[["x0"]])
            .set_params(categorical_features="from_dtype")
            .fit(typed[:5000], y[:5000])
        )
        calls = partial(model.predict, X[:1]), partial(trees.predict, typed[:1])
        one = [f"{1000 * t:.1f} ms" for t in race(*calls, rounds=1 if args.small else 7)]
        size = f"{len(pickle.dumps(model)) / 1e6:,.0f} MB"
        row(
            getattr(model, "loss", group) if args.loss else group,
            f"{n_rows:,}",
            fit,
            theirs[0],
            loss,
            theirs[1],
            many,
            *one,
            size,
            f"{peak:.1f} GiB",
        )
