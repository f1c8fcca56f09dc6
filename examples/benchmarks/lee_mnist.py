"""Reproduce the MNIST-1k rows of Lee et al. 2018, Table 1."""

import numpy as np
from harness import command_line, header, row
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.preprocessing import scale

from sklearn_ck import ConjugateKernel

args = command_line(__doc__, "the folder of mnist.npz").parse_args()
with np.load(args.data / "mnist.npz") as file:
    X, X_test = (scale(file[name].astype(float), axis=1) for name in ("X_train", "X_test"))
    y, y_test = file["y_train"], file["y_test"]
per_class = len(y) // 10
subsets = np.arange(len(y)) % per_class // (per_class // 5)

header("activation", "σw²", "σb²", "ours", "range over the subsets", "published")
for *settings, published in (("relu", 1.45, 0.28, 0.9279), ("tanh", 1.96, 0.62, 0.9266)):
    kernel, scores = ConjugateKernel.from_variances(2 if args.small else 20, *settings), []
    for rows in subsets == np.arange(5)[:, None]:
        process = GaussianProcessRegressor(kernel, alpha=1e-10)
        process.fit(X[rows], np.eye(10)[y[rows]] - 0.1)
        scores.append(np.mean(process.predict(X_test).argmax(axis=1) == y_test))
    row(*settings, f"{np.mean(scores):.4f}", f"{min(scores):.4f} to {max(scores):.4f}", published)
