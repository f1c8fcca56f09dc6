"""Theorems 1 and 2: on fresh batches, the excess loss over the ball shrinks with the width."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.preprocessing import normalize

from sklearn_ck import KernelClassRegressor, SkeletonNetRegressor

args = arguments(__file__, __doc__)
n_steps, n_rows, n_seeds = (5, 50, 1) if args.small else (3000, 1500, 3)
widths, bound, rng = [4, 8, 16, 32, 64, 128, 256], 3, np.random.default_rng(0)


def draw(n):
    """Return points on a sphere, and a smooth function of them with noise."""
    X = normalize(rng.normal(size=(n, 6)))
    return X, X[:, 0] + 2 * X[:, 1] * X[:, 2] + X[:, 3] ** 3 + 0.1 * rng.normal(size=n)


X_test, y_test = draw(10 * n_rows)


def true_loss(model):
    return np.abs(model.predict(X_test) - y_test).mean()


shared = {"loss": "absolute_error", "normalize_y": False}
figure, ax = plt.subplots(layout="constrained")
for label, activation in (("Theorem 1: tanh", "tanh"), ("Theorem 2: ReLU", "relu")):
    network = SkeletonNetRegressor(2, activation, embedding="none", **shared)
    network.set_params(learning_rate=0.1, n_steps=n_steps, batch_size=8, sampling="sequential")
    ball = KernelClassRegressor(network.conjugate_kernel(), bound, **shared).fit(*draw(n_rows))
    least, excess = true_loss(ball), np.empty((len(widths), n_seeds))
    for i, seed in np.ndindex(excess.shape):
        network.set_params(width=widths[i], random_state=seed)
        excess[i, seed] = true_loss(network.fit(*draw(8 * n_steps))) - least  # No row comes twice.
    ax.errorbar(widths, excess.mean(axis=1), excess.std(axis=1), fmt="o-", capsize=3, label=label)
    print(label, excess.mean(axis=1).round(3))

ax.axhline(0, color="grey", label=f"the best function of norm at most {bound}")
ax.set_xscale("log", base=2)
ax.set(xlabel="width r", ylabel="excess absolute error on new rows")
ax.set_title("Wide enough, SGD does as well as the ball")
ax.legend()
save(figure, args)
