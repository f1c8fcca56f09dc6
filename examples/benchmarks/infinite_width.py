"""What the infinite network costs: beside a wide one on digits, and for an epoch of many rows."""

import warnings
from functools import partial

import numpy as np
from harness import command_line, header, peak_megabytes, row, seconds
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from sklearn_ck import SkeletonNetClassifier

args = command_line(__doc__).parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)
X, y = load_digits(return_X_y=True)
X, (n, n_many, epochs) = scale(X), (30, 100, 1) if args.small else (1400, 50_000, 500)

header("digits, width", "test accuracy", "epochs", "fit")
for width in (1024, np.inf):
    network = SkeletonNetClassifier(width=width, max_iter=epochs, random_state=0)
    time = seconds(partial(network.fit, X[:n], y[:n]))
    row(width, f"{network.score(X[n:], y[n:]):.3f}", network.n_iter_, f"{time:.1f} s")

header("rows of 64 features", "an epoch", "memory beyond the data")
X, y = np.random.default_rng(0).normal(size=(n_many, 64)), np.arange(n_many) % 10
fit, memory = partial(network.set_params(max_iter=1).fit, X, y), []
time = seconds(lambda: memory.append(peak_megabytes(fit)))
row(f"{n_many:,}", f"{time:.0f} s", f"{memory[0]:.0f} MB")
