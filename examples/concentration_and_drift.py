"""Why the theorems hold: a wide network starts at its kernel, and its features hardly move."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import SkeletonNetRegressor

args = arguments(__file__, __doc__)
widths, n_seeds = (np.array([16, 32]), 1) if args.small else (2 ** np.arange(4, 11), 8)
X = np.random.default_rng(0).normal(size=(64, 10))
y = np.sin(X[:, 0]) + X[:, 1]

network = SkeletonNetRegressor(learning_rate=0.2, n_steps=20)
K, errors = network.conjugate_kernel()(X), np.empty((2, len(widths), n_seeds))
for i, seed in np.ndindex(errors.shape[1:]):
    network.set_params(width=widths[i], random_state=seed).fit(X, y)
    start = network.representation(X, at="init")
    errors[0, i, seed] = np.sqrt(np.mean((network.empirical_kernel(X, at="init") - K) ** 2))
    errors[1, i, seed] = np.linalg.norm(network.representation(X) - start, axis=1).mean()

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
titles = "The empirical kernel's error at W₀", "The drift ‖R(W) − R(W₀)‖, while ‖R‖ is √r"
for ax, title, error in zip(axes, titles, errors.mean(axis=2), strict=True):
    ax.loglog(widths, error, "o-", label="measured")
    ax.loglog(widths, error[0] * np.sqrt(widths[0] / widths), "--", color="grey", label="1/√r")
    ax.set(xlabel="width r", title=title)
    ax.legend()
    print(f"{title}: slope {np.polyfit(np.log(widths), np.log(error), 1)[0]:.2f}")
save(figure, args)
