"""Pooled features and ridge on 1,280 images of CIFAR-10, and on 1,000 digits of MNIST.

The settings were chosen on training images that the fits left out.
"""

from functools import partial

import numpy as np
from harness import command_line, header, row, seconds
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ck import ConjugateRidgeClassifier, Skeleton, SkeletonFeatures, Whitener

args = command_line(__doc__, "the folder of cifar.npz and mnist.npz").parse_args()
ridge = partial(ConjugateRidgeClassifier, learn_scales=False, random_state=0)


def pooled(shrinkage, skeleton, width):
    skeleton, width = skeleton.normalize().flatten(), 2 if args.small else width
    features = SkeletonFeatures(skeleton=skeleton, width=width, embedding="raw", random_state=0)
    return make_pipeline(Whitener(shrinkage), features, StandardScaler(), ridge())


def report(name, file, model, draws_of):
    with np.load(args.data / file) as data:
        X, X_test = (
            data[k].reshape(len(data[k]), -1) / np.float32(255) for k in ("X_train", "X_test")
        )
        y, y_test = data["y_train"], data["y_test"]

    def run(model, scores):
        for rows in draws_of(np.arange(len(y))):
            scores.append(model.fit(X[rows], y[rows]).score(X_test, y_test))

    ours, dense, forest = [], [], []
    time = seconds(partial(run, model, ours))
    run(ridge(), dense)
    run(RandomForestClassifier(2 if args.small else 100, random_state=0, n_jobs=-1), forest)
    means = (f"{np.mean(scores):.4f}" for scores in (ours, dense, forest))
    row(name, *means, f"{min(ours):.3f} to {max(ours):.3f}", f"{time / len(ours):.0f} s")


header("", "pooled", "dense ridge", "forest", "pooled, by draw", "fit and score")
model = pooled(1.0, Skeleton.grid(32, 32).conv(3).pool(14, stride=8), 1024)
report("CIFAR-10", "cifar.npz", model, lambda rows: np.array_split(rows[:3840], 3))
model = pooled(1.0, Skeleton.grid(28, 28).conv(7).pool(8, stride=4), 256)
report("MNIST", "mnist.npz", model, lambda rows: [rows[k::5] for k in range(3)])
