"""The untuned estimators beside default CatBoost and HistGradientBoosting, on tables as they come.

Each cell is the geometric mean over the tables of (loss + 0.01) / (the reference's + 0.01), the
mean CPU seconds of a fit on one thread, and the mean milliseconds to predict one row. The reference
is CatBoost, or without it the other peer.
"""

import warnings
from functools import partial
from itertools import islice

import numpy as np
import peers
from harness import command_line, header, row
from splits import remembering, splits
from threadpoolctl import threadpool_limits

GROUPS = "regression", "two classes", "more classes"

parser = command_line(__doc__, "the folder of large/, mixed/, classification/ and regression/")
parser.add_argument("--rows", type=int, nargs="+", default=[700, 5000, 20_000])
parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
parser.add_argument("--cache", help="a folder that keeps each result, so that a run can be resumed")
args = parser.parse_args()
measure = partial(remembering(args.cache), n_predictions=1 if args.small else 25)

MODELS = (
    {"CatBoost": partial(peers.CatBoost, threads=1)}
    if peers.HAS_CATBOOST and not args.small
    else {}
)
MODELS |= {"boosting": peers.boosting, "Gaussian process": peers.process, "ridge": peers.ridge}
MODELS |= {"networks": peers.networks}

header("tables", "rows", *MODELS, "the process won", "it lost on", "one row over boosting's")
with threadpool_limits(1), warnings.catch_warnings():
    warnings.simplefilter("ignore")
    for n_rows in args.rows[:1] if args.small else args.rows:
        models = {
            name: make for name, make in MODELS.items() if name != "networks" or n_rows <= 1000
        }
        for group in args.groups:
            results = {
                name: [measure((m, name, n_rows), make, group, split) for m, make in models.items()]
                for name, *split in islice(splits(args.data, group, n_rows), args.small or None)
            }
            if results:
                losses, *times = np.transpose(list(results.values()))
                ratios = (losses + 0.01) / (losses[0] + 0.01)
                means = np.c_[np.exp(np.log(ratios).mean(axis=1)), np.mean(times, axis=2).T]
                cells = [f"{ratio:.3f}, {s:.1f} s, {ms:.1f} ms" for ratio, s, ms in means]
                latencies = dict(zip(models, times[1], strict=True))
                slower = latencies["Gaussian process"] / latencies["boosting"]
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
                    f"{slower.min():.1f} to {slower.max():.1f}, over 1 on {np.sum(slower > 1)}",
                )
