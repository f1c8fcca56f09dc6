"""A small pooled network with Adam on 10,000 Fashion-MNIST images, beside the same in PyTorch."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import command_line, header, read_fashion, row, seconds
from sklearn.exceptions import ConvergenceWarning

from sklearn_ck import Skeleton, SkeletonNetClassifier

args = command_line(__doc__, "the folder of the four *-ubyte.gz files").parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)
(X, y), (X_test, y_test) = (read_fashion(args.data, part) for part in ("train", "t10k"))
X, y, epochs, batch = X[:10_000], y[:10_000], 1 if args.small else 8, 64
X, X_test = (((Z - X.mean()) / X.std()).astype(np.float32) for Z in (X, X_test))


def train_in_torch(scores):
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 16, 3, bias=False), nn.ReLU(), nn.AvgPool2d(2)]
    layers += [nn.Conv2d(16, 32, 3, bias=False), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()]
    layers += [nn.Linear(32 * 25, 64, bias=False), nn.ReLU(), nn.Linear(64, 10, bias=False)]
    network = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    images, new = (torch.tensor(Z).reshape(-1, 1, 28, 28) for Z in (X, X_test))
    labels = torch.tensor(y)
    for _ in range(epochs):
        for rows in torch.randperm(len(y)).split(batch):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[rows]), labels[rows]).backward()
            optimiser.step()
    with torch.no_grad():
        scores.append(np.mean(network(new).argmax(dim=1).numpy() == y_test))


def train_here(learning_rate, scores):
    skeleton = Skeleton.grid(28, 28).conv(3).pool(2).conv(3).pool(2).flatten().dense()
    network = SkeletonNetClassifier(skeleton=skeleton, width=[16, 32, 64], embedding="raw")
    network.set_params(solver="adam", learning_rate=learning_rate, batch_size=batch, random_state=0)
    scores.append(network.set_params(max_iter=epochs).fit(X, y).score(X_test, y_test))


header(f"{epochs} epochs", "test accuracy", "fit and score")
runs = {"ours, at the automatic rate": partial(train_here, "auto")}
runs["ours, at 0.003"] = partial(train_here, 3e-3)
if find_spec("torch") and not args.small:
    runs["PyTorch, at 0.003"] = train_in_torch
for name, train in runs.items():
    scores = []
    time = seconds(partial(train, scores))
    row(name, f"{scores[0]:.4f}", f"{time:.0f} s")
