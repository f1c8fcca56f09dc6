"""Time the exact solver of the kernel class beside KernelRidge, on ten classes."""

from functools import partial

import numpy as np
from harness import command_line, header, race, row, seconds
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from sklearn_ck import ConjugateKernel, KernelClassClassifier

args = command_line(__doc__).parse_args()
n, rounds = (40, 1) if args.small else (2000, 3)
X, y = load_digits(return_X_y=True)
rows = np.arange(n) % len(y)  # Noise tells the rows that are used twice apart.
X, y = X[rows] + np.random.default_rng(0).normal(size=(n, 64)), y[rows]
X = StandardScaler().fit_transform(X)
ridge = partial(KernelRidge(0.1, kernel=ConjugateKernel()).fit, X, np.eye(10)[y])

header("loss", "M", "iterations", "gap", "ours", "`KernelRidge`", "ratio")
for loss in ("squared_error", "log_loss", "hinge"):
    for bound in (10, 100, 1000):
        model = KernelClassClassifier(norm_bound=bound, loss=loss)
        ours, (theirs,) = seconds(partial(model.fit, X, y)), race(ridge, rounds=rounds)
        times = f"{ours:.2f} s", f"{theirs:.3f} s", f"{ours / theirs:.1f}"
        row(loss, bound, model.n_iter_, f"{model.gap_:.0e}", *times)
