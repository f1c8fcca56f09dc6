"""Networks of growing width on digits, beside their kernel and other models.

All widths take the same steps on the same batches. The wider a network, the closer it stays to the
infinitely wide one, which in time fits the data as well as kernel models of ever larger norm.

This file stands alone, so it runs wherever the package is installed.
"""

import argparse
from importlib.util import find_spec

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_ck import SkeletonNetClassifier, compare


class KernelRidgeOnClasses(ClassifierMixin, BaseEstimator):
    """KernelRidge on one-hot targets."""

    def __init__(self, kernel):
        self.kernel = kernel

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.ridge_ = KernelRidge(0.01, kernel=self.kernel).fit(X, y[:, None] == self.classes_)
        return self

    def predict(self, X):
        return self.classes_[self.ridge_.predict(X).argmax(axis=1)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", default="comparison.png", help="the picture to write")
parser.add_argument("--small", action="store_true", help="only check that the script runs")
args = parser.parse_args()

X, y = load_digits(return_X_y=True)
X, steps = X.astype(np.float32), 1000
if args.small:
    X, y, steps = X[:60], y[:60], 4
folds = StratifiedKFold(3, shuffle=True, random_state=0)
shared = {"cv": folds, "n_jobs": 1 if args.small else -1}

network = SkeletonNetClassifier(depth=2, learning_rate=4.0, n_steps=steps, random_state=0)
sizes = {"widths": [8, 32, 128, 512, np.inf], "norm_bounds": [3, 10, 20, 30, 50, 100]}
result = compare(make_pipeline(StandardScaler(), network), X, y, verbose=True, **sizes, **shared)
print(result, "\n\nOn the same folds:")

kernel = network.conjugate_kernel()
others = {
    "The default network": SkeletonNetClassifier(random_state=0),
    "SVC, conjugate kernel": SVC(kernel=kernel, C=10),
    "KernelRidge, conjugate kernel": KernelRidgeOnClasses(kernel),
    "SVC, RBF kernel": SVC(C=10),
    "MLPClassifier": MLPClassifier(max_iter=4 if args.small else 1000, random_state=0),
}
scores = {}
for name, model in others.items():
    scores[name] = cross_val_score(make_pipeline(StandardScaler(), model), X, y, **shared)
    print(f"{name:<34} {scores[name].mean():.4f} +- {scores[name].std():.4f}")

if find_spec("matplotlib"):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 3, figsize=(15, 5.5), layout="constrained")
    result.plot_training(axes[0])
    _, panel = result.plot(axes[1:])
    styles = [("#D55E00", "--"), ("#009E73", "--"), ("#009E73", ":"), ("grey", "--"), ("grey", ":")]
    lines = [
        panel.axhline(values.mean(), color=colour, linestyle=dashes, linewidth=1.2)
        for values, (colour, dashes) in zip(scores.values(), styles, strict=True)
    ]
    panel.set_ylim(top=max(values.mean() for values in scores.values()) + 0.005)
    figure.legend(lines, scores, loc="outside lower center", ncols=5, fontsize="small")
    figure.savefig(args.output, dpi=90)
    print(f"\nWrote {args.output}")
else:
    print("\nFor the plot, install matplotlib: it is the extra sklearn-ck[plot].")
