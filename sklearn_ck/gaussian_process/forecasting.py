"""How far a process understates its errors past the last date, by forecasts within its own rows.

With the rows in the order of time, one Cholesky factor L of the noisy Gram matrix serves every
origin. For z = L⁻¹y, a row's error from the origin o is Σ Lᵢⱼ·zⱼ over j ≥ o, with the variance
Σ Lᵢⱼ².
"""

import numpy as np
from scipy.linalg import solve_triangular

from .._base.types import Array
from .solvers.base import Posterior
from .solvers.noisy_gram import NoisyGram

#: The shares of the rows from which the later ones are forecast.
ORIGINS = 0.5, 0.6, 0.7, 0.8, 0.9

#: How far ahead, as a share of the training dates' span.
HORIZON = 0.25

#: The forecasts overlap, and are worth about so many independent ones. A variance that is estimated
#: from ν of them predicts by Student's t, whose own is ν/(ν − 2) times as large.
FREEDOM = 5

#: The rows that take part, which come shuffled. Their factor takes 32 MB.
MAX_ROWS = 2000


def forecast_errors(posterior: Posterior) -> Array:
    """Return for each date column the squared error to expect, over the variance."""
    part = slice(MAX_ROWS)
    X, noise = posterior.rows.features[part], posterior.noise[part]
    targets = posterior.mean(X)[:, 0] + noise * posterior.coef[part, 0]
    means = []
    for times in X.ranks[:, posterior.kernel.layout.times].T:
        order = np.argsort(times, kind="stable")
        factor = np.tril(NoisyGram(posterior.kernel.gram(X[order])).factor(noise[order]))
        z, times, ratios = solve_triangular(factor, targets[order], lower=True), times[order], []
        for origin in np.searchsorted(times, np.quantile(times, ORIGINS), side="right"):
            end = np.searchsorted(times, times[origin - 1] + HORIZON, side="right")
            ahead = factor[origin:end, origin:]
            ratios += (np.square(ahead @ z[origin:]) / np.square(ahead).sum(axis=1)).tolist()
        means.append(np.mean(ratios or 0))
    return np.array(means) * FREEDOM / (FREEDOM - 2)
