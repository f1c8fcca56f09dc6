"""Prediction intervals follow the noise, and draws show what is unknown about the mean."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import ConjugateGPRegressor

args = arguments(__file__, __doc__)
rng, n = np.random.default_rng(0), 3 if args.small else 300
grid = np.linspace(0, 6, 20 if args.small else 300)

#: A title, a loss, the true mean, and how to observe a mean at x.
cases = [
    ("uneven noise", "squared_error", np.sin, lambda m, x: rng.normal(m, 0.05 + x**2 / 60)),
    (
        "overdispersed counts",
        "poisson",
        lambda x: np.exp(1 + 2 * np.sin(x)),
        lambda m, x: rng.poisson(rng.gamma(8, m / 8)),
    ),
    ("skewed prices", "gamma", lambda x: 20 + 3 * x**2, lambda m, x: rng.gamma(4, m / 4)),
]
figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
for ax, (title, loss, truth, observe) in zip(axes, cases, strict=True):
    x, x_new = rng.uniform(0, 6, n), rng.uniform(0, 6, 10 * n)
    y, y_new = observe(truth(x), x), observe(truth(x_new), x_new)
    model = ConjugateGPRegressor(loss=loss).fit(x[:, None], y)
    low, high = model.predict_interval(x_new[:, None], coverage=0.9).T
    covered = np.mean((low <= y_new) & (y_new <= high))

    bounds = model.predict_interval(grid[:, None], coverage=0.9)
    ax.fill_between(grid, *bounds.T, alpha=0.25, linewidth=0, label="90% interval")
    ax.plot(x, y, "k.", markersize=3)
    draws = ax.plot(grid, model.sample_y(grid[:, None], 5), "C1", linewidth=0.7)
    draws[0].set_label("draws of the mean")
    ax.plot(grid, truth(grid), "k:", label="true mean")
    ax.set(xlabel="x", title=f'{title}, loss="{loss}"\n{covered:.0%} of new observations covered')
axes[0].legend()
save(figure, args)
