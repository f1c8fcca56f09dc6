"""The Gaussian process beside CatBoost, on tables that had no part in choosing its defaults.

Each model trains on two thirds of a table, on one thread. Use these tables to report, and never to
choose.
"""

from functools import partial

import numpy as np
import peers
from harness import command_line, header, row
from splits import remembering, shuffled
from threadpoolctl import threadpool_limits

#: These are also among the tables on which the defaults were chosen.
SEEN = "anneal", "concrete_compressive_strength", "splice", "wine_quality"

GROUPS = "regression", "two classes", "more classes"


def splits(folder):
    """Yield the name, the group and the split of each table."""
    for kind in "regression", "classification":
        for name, frame, y in shuffled(folder, kind, ["tabarena"]):
            group, cut = "regression", 2 * len(y) // 3
            if kind == "classification":
                classes, y = np.unique(y, return_inverse=True)
                group = "two classes" if len(classes) == 2 else "more classes"
            if name not in SEEN:
                yield name, group, (frame.iloc[:cut], y[:cut], frame.iloc[cut:], y[cut:])


def summarise(results, peer):
    """Print our loss and time over a peer's, for each group of tables and for all."""
    header(f"over {peer}", "geometric mean", "median", "won", "the worst table", "CPU time")
    for groups in *zip(GROUPS), GROUPS:
        found = {name: each for (name, group), each in results.items() if group in groups}
        if found:
            pairs = np.array([[each["ours"][:2], each[peer][:2]] for each in found.values()])
            (ratios, _), (ours, theirs) = (pairs[:, 0] / pairs[:, 1]).T, pairs[..., 1].sum(axis=0)
            row(
                f"{len(found)}, {groups[0] if len(groups) == 1 else 'all'}",
                f"{np.exp(np.log(ratios).mean()):.3f}",
                f"{np.median(ratios):.3f}",
                np.sum(ratios < 1),
                f"{list(found)[ratios.argmax()]} {ratios.max():.3f}",
                f"{ours:.0f} s over {theirs:.0f} s",
            )


if __name__ == "__main__":
    parser = command_line(__doc__, "the folder of tabarena/")
    parser.add_argument("--cache", help="a folder that keeps each result, to resume a run from")
    args = parser.parse_args()
    measure = partial(remembering(args.cache), n_predictions=1)

    models = {"ours": peers.process, "boosting": peers.boosting}
    if peers.HAS_CATBOOST and not args.small:
        models = {"ours": peers.process, "CatBoost": partial(peers.CatBoost, threads=1)}
        models["bagged CatBoost"] = partial(peers.BaggedCatBoost, threads=1)

    results = {}
    header("table", "rows", *models)
    with threadpool_limits(1):
        for name, group, split in splits(args.data):
            each = {m: measure((m, name), make, group, split) for m, make in models.items()}
            row(name, len(split[1]), *(f"{loss:.4f}, {s:.0f} s" for loss, s, _ in each.values()))
            results[name, group] = each
    for peer in list(models)[1:]:
        summarise(results, peer)
