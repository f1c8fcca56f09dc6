"""The local solver's loss over the exact one's, with the same kernel, on tables as they come."""

import numpy as np
import peers
from harness import command_line, header, row, seconds
from splits import held_out_loss, splits

parser = command_line(__doc__, "the folder of large/, mixed/, classification/ and regression/")
parser.add_argument("--rows", type=int, default=5000)
args = parser.parse_args()

header("tables", "local over exact", "the worst table", "exact solve", "local solve")
for group in ("regression", "two classes"):
    results = {}
    for name, X, y, X_test, y_test in splits(args.data, group, 700 if args.small else args.rows):
        model = peers.process(group, X, solver="local", warm_start=True, memory_budget=8192).fit(
            X, y
        )
        results[name] = [
            (
                seconds(lambda: model.set_params(solver=solver).fit(X, y)),  # noqa: B023
                held_out_loss(model, X_test, y_test, group),
            )
            for solver in ("exact", "local")
        ]
    times, losses = np.transpose(list(results.values()))
    ratios = (losses[1] + 0.01) / (losses[0] + 0.01)
    worst = f"{list(results)[ratios.argmax()]} {ratios.max():.3f}"
    mean = f"{np.exp(np.log(ratios).mean()):.3f}"
    row(f"{len(ratios)}, {group}", mean, worst, *(f"{t:.1f} s" for t in times.mean(axis=1)))
