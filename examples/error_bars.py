"""Gaussian process regression with error bars, in one dimension."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel

from sklearn_ck import ConjugateKernel, NeuralTangentKernel

args = arguments(__file__, __doc__)
rng = np.random.default_rng(0)
x = np.r_[rng.uniform(-3, -0.5, 20), rng.uniform(1, 3, 20)]
y = np.sin(2 * x) + 0.1 * rng.normal(size=len(x))
grid = np.linspace(-4, 4, 20 if args.small else 400)

figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), sharey=True, layout="constrained")
kernels = ConjugateKernel(3), ConjugateKernel(3, "erf"), NeuralTangentKernel(3)
for ax, kernel in zip(axes, kernels, strict=True):
    process = GaussianProcessRegressor(1.0 * kernel + WhiteKernel(0.1)).fit(x[:, None], y)
    mean, std = process.predict(grid[:, None], return_std=True)
    ax.fill_between(grid, mean - 2 * std, mean + 2 * std, alpha=0.25, label="± 2 deviations")
    ax.plot(grid, mean, label="mean")
    ax.plot(grid, np.sin(2 * grid), ":", color="grey", label="truth")
    ax.plot(x, y, "k.")
    ax.set(xlabel="x", ylim=(-3, 3))
    ax.set_title(repr(kernel), fontsize="medium")
    print(process.kernel_)
axes[0].legend()
save(figure, args)
