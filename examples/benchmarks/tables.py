"""The untuned estimators beside default CatBoost and HistGradientBoosting, on tables as they come.

Each cell is the geometric mean over the tables of (loss + 0.01) / (the reference's + 0.01), and the
mean CPU seconds of a fit on one thread. The reference is CatBoost, or without it the other peer.
"""

import warnings
from functools import partial
from itertools import islice

import numpy as np
import peers
from harness import command_line, header, row
from splits import held_out_loss, splits, timed
from threadpoolctl import threadpool_limits

GROUPS = "regression", "two classes", "more classes"

parser = command_line(__doc__, "the folder of large/, mixed/, classification/ and regression/")
parser.add_argument("--rows", type=int, nargs="+", default=[700, 5000, 20_000])
parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
args = parser.parse_args()

MODELS = (
    {"CatBoost": partial(peers.CatBoost, threads=1)}
    if peers.HAS_CATBOOST and not args.small
    else {}
)
MODELS |= {"boosting": peers.boosting, "Gaussian process": peers.process, "ridge": peers.ridge}
MODELS |= {"networks": peers.networks}


def measure(make, group, X, y, X_test, y_test):
    model, seconds = timed(make(group, X).fit, X, y)
    return held_out_loss(model, X_test, y_test, group), seconds


header("tables", "rows", *MODELS, "the process won", "it lost on")
with threadpool_limits(1), warnings.catch_warnings():
    warnings.simplefilter("ignore")
    for n_rows in args.rows[:1] if args.small else args.rows:
        models = {
            name: make for name, make in MODELS.items() if name != "networks" or n_rows <= 1000
        }
        for group in args.groups:
            results = {
                name: [measure(make, group, *split) for make in models.values()]
                for name, *split in islice(splits(args.data, group, n_rows), args.small or None)
            }
            if results:
                losses, times = np.transpose(list(results.values()))
                ratios = (losses + 0.01) / (losses[0] + 0.01)
                means = zip(np.exp(np.log(ratios).mean(axis=1)), times.mean(axis=1), strict=True)
                cells = [f"{ratio:.3f}, {seconds:.1f} s" for ratio, seconds in means]
                ours = dict(
                    zip(results, ratios[list(models).index("Gaussian process")], strict=True)
                )
                lost = [f"{name} {ratio:.3f}" for name, ratio in ours.items() if ratio >= 1]
                cells += [""] * (len(MODELS) - len(models))
                row(
                    f"{len(ours)}, {group}",
                    f"{n_rows:,}",
                    *cells,
                    len(ours) - len(lost),
                    ", ".join(lost),
                )
