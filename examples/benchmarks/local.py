"""The local solver's loss over the exact one's, with the same kernel, on tables as they come."""

import numpy as np
import peers
from harness import command_line, header, row
from splits import held_out_loss, splits, timed

parser = command_line(__doc__, "the folder of large/, mixed/, classification/ and regression/")
parser.add_argument("--rows", type=int, default=5000)
parser.add_argument("--groups", nargs="+", default=["regression", "two classes"])
args = parser.parse_args()


def measure(group, solver, X, y, X_test, y_test):
    model, seconds = timed(peers.process(group, X, solver=solver, memory_budget=8192).fit, X, y)
    return seconds, held_out_loss(model, X_test, y_test, group)


header("tables", "local over exact", "the worst table", "exact fit, CPU", "local fit, CPU")
for group in args.groups:
    results = {
        name: [measure(group, solver, *split) for solver in ("exact", "local")]
        for name, *split in splits(args.data, group, 700 if args.small else args.rows)
    }
    times, losses = np.transpose(list(results.values()))
    ratios = (losses[1] + 0.01) / (losses[0] + 0.01)
    worst = f"{list(results)[ratios.argmax()]} {ratios.max():.3f}"
    mean = f"{np.exp(np.log(ratios).mean()):.3f}"
    row(f"{len(ratios)}, {group}", mean, worst, *(f"{t:.1f} s" for t in times.mean(axis=1)))
