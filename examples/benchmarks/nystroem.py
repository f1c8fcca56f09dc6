"""Fit the Nyström option on generated rows, and on ten times as many."""

import time
from functools import partial

from harness import command_line, header, peak_megabytes, row
from sklearn.datasets import make_friedman1

from sklearn_ck import ConjugateRidge

args = command_line(__doc__).parse_args()
X_test, y_test = make_friedman1(2000, random_state=1)

header("rows", "fit", "R² on the noiseless function", "the data", "memory beyond it", "budget")
for n in (30, 100) if args.small else (40_000, 400_000):
    X, y = make_friedman1(n, noise=1, random_state=0)
    X, model = X - 0.5, ConjugateRidge(solver="nystroem", memory_budget=512)
    start = time.perf_counter()
    memory = peak_megabytes(partial(model.fit, X, y))
    duration, score = time.perf_counter() - start, model.score(X_test - 0.5, y_test)
    sizes = (X.nbytes + y.nbytes) / 1e6, memory, model.memory_budget * 2**20 / 1e6
    row(f"{n:,}", f"{duration:.1f} s", f"{score:.4f}", *(f"{size:.0f} MB" for size in sizes))
