"""Fit all of Fashion-MNIST by kernel ridge, and by SVC(C=10)."""

import gzip
import resource
import sys
import time

import numpy as np
from harness import command_line, header, row
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_ck import ConjugateKernel, ConjugateRidgeClassifier

args = command_line(__doc__, "the folder of the four *-ubyte.gz files").parse_args()


def read(part):
    images, labels = (
        gzip.decompress((args.data / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    X = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return X, np.frombuffer(labels, np.uint8, offset=8)


(X, y), (X_test, y_test) = read("train"), read("t10k")
scaler = StandardScaler().fit(X)
X, X_test = scaler.transform(X), scaler.transform(X_test)

header("model", "test accuracy", "fit", "predict", "the process's peak memory so far")
ridge = ConjugateRidgeClassifier(ConjugateKernel(depth=3), verbose=not args.small)
for model in (ridge, SVC(C=10)):
    start = time.perf_counter()
    model.fit(X, y)
    middle = time.perf_counter()
    accuracy = model.score(X_test, y_test)
    times = f"{middle - start:.0f} s", f"{time.perf_counter() - middle:.0f} s"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**30 if sys.platform == "darwin" else 2**20
    row(type(model).__name__, f"{accuracy:.4f}", *times, f"{peak:.2f} GiB")
print(f"\nalpha_={ridge.alpha_:.3g}, n_iter_={ridge.n_iter_}, residual_={ridge.residual_:.2g}")
