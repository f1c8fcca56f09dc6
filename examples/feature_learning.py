"""Feature learning, seen in a network's own kernel: the target moves into the first eigenvectors.

A narrow network changes its features to suit the target. A wide one does so more slowly, and its
first eigenvectors stay those of its initial kernel. Both take the same steps, and are measured on
samples that they never saw.
"""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import SkeletonNetRegressor, theory

args = arguments(__file__, __doc__)
n, widths, steps = (40, [4, 8], [2]) if args.small else (1000, [32, 1024], [300, 1000, 4000])
X = np.random.default_rng(0).normal(size=(2 * n, 10)).astype(np.float32)
y = X[:, 0] * X[:, 1]
ranks = np.arange(1, 31)

figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for ax, width in zip(axes, widths, strict=True):
    network = SkeletonNetRegressor(width=width, learning_rate=0.3, random_state=0)
    grams = {}
    for n_steps in steps:  # The same seed repeats the same run, each time for longer.
        network.set_params(n_steps=n_steps).fit(X[:n], y[:n])
        grams.setdefault(0, network.empirical_kernel(X[n:], at="init"))
        grams[n_steps] = network.empirical_kernel(X[n:])
    colours = plt.colormaps["YlOrRd"](np.linspace(0.35, 1, len(grams)))
    for (n_steps, gram), colour in zip(grams.items(), colours, strict=True):
        power = theory.spectrum("precomputed", gram, y[n:] - y[n:].mean()).power
        shares = np.cumsum(power)[: len(ranks)] / power.sum()
        ax.plot(ranks, shares, ".-", color=colour, label=f"{n_steps:,} steps")
        print(f"Width {width}, {n_steps} steps: {shares[9]:.2f} in the first ten eigenvectors")
    ax.set(title=f"Width {width:,}", xlabel="k, the number of first eigenvectors")
    ax.grid(alpha=0.25)
axes[0].set(ylabel="share of the target x₁·x₂ in them", ylim=(0, 1.02))
axes[1].legend()
save(figure, args)
