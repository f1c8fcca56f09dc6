"""Time the iterative ridge on few features."""

from functools import partial

from harness import command_line, header, mixed_tables, prepared_split, row, seconds
from sklearn.datasets import make_friedman1

from sklearn_ck import ConjugateRidge

parser = command_line(__doc__, "the folder of mixed/")
parser.add_argument("--friedman", type=int, metavar="ROWS", help="fit generated rows instead")
parser.add_argument("--seeds", type=int, default=1, help="fits, each with its own sample for alpha")
args = parser.parse_args()
if n := args.friedman:
    X, y = make_friedman1(n + 2000, noise=1, random_state=0)
    X, y, X_test, y_test = X[:n] - 0.5, y[:n], X[n:] - 0.5, y[n:]
else:
    found = mixed_tables(args.data, "regression", families=["mixed"])
    frame, y = next((frame, y) for name, frame, y in found if args.small or name == "california")
    X, y, X_test, y_test = prepared_split(frame, y, 16_000, seed=0)

model, results = ConjugateRidge(learn_scales=False), []
for seed in range(args.seeds):
    time = seconds(partial(model.set_params(random_state=seed).fit, X, y))
    results.append([time, model.score(X_test, y_test), model.n_iter_, model.alpha_])
header("rows", "fit", "R²", "passes", "alpha")
for time, score, passes, alpha in results:
    row(f"{len(y):,}", f"{time:.1f} s", f"{score:.4f}", f"{passes:.0f}", f"{alpha:.2g}")
