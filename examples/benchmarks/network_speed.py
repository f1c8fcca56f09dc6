"""Time an epoch beside MLPClassifier's and PyTorch's, and at ten times the rows."""

import warnings
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
from harness import command_line, header, peak_megabytes, race, row
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from sklearn_ck import Skeleton, SkeletonNetClassifier

args = command_line(__doc__).parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)
n, epochs, rounds = (64, 1, 1) if args.small else (1600, 4, 3)
rng = np.random.default_rng(0)


def data(n_rows, n_features, dtype=np.float64):
    return rng.standard_normal((n_rows, n_features), dtype), np.arange(n_rows) % 10


def fit(X, y, learning_rate=0.1, **arguments):
    network = SkeletonNetClassifier(learning_rate=learning_rate, max_iter=epochs, **arguments)
    return partial(network.fit, X, y)


def against(name, ours, theirs):
    ours, theirs = race(ours, theirs, rounds=rounds)
    row(name, *(f"{1e3 * t / epochs:.0f} ms" for t in (ours, theirs)), f"{ours / theirs:.2f}")


def train_in_torch(X, y):
    import torch
    from torch import nn

    layers = [nn.Conv2d(2, 32, 3, bias=False), nn.ReLU(), nn.Conv2d(32, 32, 3, 2, bias=False)]
    layers += [nn.ReLU(), nn.Flatten(), nn.Linear(32 * 144, 64, bias=False), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(64, 10, bias=False))
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01)
    # Two channels, as the lift gives ours.
    images, labels = torch.tensor(X).reshape(-1, 1, 28, 28).repeat(1, 2, 1, 1), torch.tensor(y)
    for _ in range(epochs):
        for batch in torch.randperm(len(y)).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimiser.step()


header("solver, features, width, dtype, BLAS threads", "our epoch", "`MLPClassifier`'s", "ratio")
sizes, dtypes = [(4, 8)] if args.small else [(64, 256), (784, 512)], ["float64", "float32"]
for solver, (d, width), dtype, limit in product(["sgd", "adam"], sizes, dtypes, [None, 1]):
    X, y = data(n, d, dtype)
    mlp = MLPClassifier((width, width), solver=solver, momentum=0, batch_size=32, max_iter=epochs)
    ours = fit(X, y, width=width, solver=solver, learning_rate=0.1 if solver == "sgd" else 1e-3)
    with threadpool_limits(limit):
        name = f"{solver}, {d}, {width}, {dtype}, {limit or 'as installed'}"
        against(name, ours, partial(mlp.fit, X, y))

if find_spec("torch"):
    header("convolutions", "our epoch", "PyTorch's", "ratio")
    X, y = data(n, 784, np.float32)
    skeleton = Skeleton.grid(28, 28).conv(3).conv(3, stride=2).dense()
    ours = fit(X, y, skeleton=skeleton, width=[32, 32, 64])
    against(f"{len(y)} images, float32", ours, partial(train_in_torch, X, y))

header("rows", "epoch", "the data", "memory beyond the data")
for n_rows in (5 * n, 50 * n):
    X, y = data(n_rows, 64)
    (time,), memory = race(fit(X, y), rounds=1), peak_megabytes(fit(X, y))
    row(f"{n_rows:,}", f"{time / epochs:.2f} s", f"{X.nbytes / 1e6:.0f} MB", f"{memory:.0f} MB")
