"""The marginal likelihood of two classes by expectation propagation (Minka 2001).

Each event is replaced by a Gaussian *site*: a target and a precision, chosen so that the event's
posterior has the mean and the variance that the true likelihood would give it. Laplace's
approximation looks at the mode alone, and so learns kernels that are too timid.
"""

import numpy as np
from scipy.special import log_ndtr

from .._base.cholesky import cholesky, inverse_from_root, invert_lower
from .._base.types import Array
from .events import Events
from .judges import Verdict

#: The logistic function is nearly Φ(f/√this).
_PROBIT = 2.9

#: All sites are updated at once, so often.
_SWEEPS = 4

#: No site's precision counts as less.
_FLATTEST = 1e-5


def by_propagation(guesses: Array, batch: Events, gram: Array, noise: float) -> Verdict:
    """Judge the prior K/noise, about the batch's own level, from `guesses` at each row's logit."""
    y, n = batch.targets[:, 0], len(batch)
    means, variances, lower = guesses[batch.places], np.ones(n), np.tri(n, dtype=gram.dtype)
    lower = np.asfortranarray(lower)
    for _ in range(_SWEEPS):
        precisions, targets, log_masses = _sites(means, variances, y)
        precisions *= batch.weights
        system = gram.copy()
        system.flat[:: n + 1] += noise / precisions
        root = invert_lower(cholesky(system, 0.0)[0])
        root *= lower
        ones, white = np.array([np.ones(n), targets], root.dtype) @ root.T
        white -= ones * (ones @ white) / (ones @ ones)
        coef, diagonal = white @ root, np.einsum("ij,ij->j", root, root)
        means = targets - coef / diagonal  # Each event's, given the other sites.
        variances = np.maximum(1 / (noise * diagonal) - 1 / precisions, 0)
    value = noise * (white @ white - coef**2 @ (1 / diagonal))
    value += np.log(diagonal / root.diagonal() ** 2).sum()
    by_log_noise = noise * (white @ white + (diagonal - noise * coef**2) @ (1 / precisions)) - n
    by_entry = inverse_from_root(root)
    by_entry -= np.outer(noise * coef, coef)
    by_entry /= 2
    return value / 2 - batch.weights @ log_masses, by_entry, by_log_noise / 2


def _sites(means: Array, variances: Array, y: Array) -> tuple[Array, Array, Array]:
    """Return their precisions and targets, and the log probability of each y."""
    spreads = np.sqrt(_PROBIT + variances)
    z = y * means / spreads
    log_masses = log_ndtr(z)
    ratios = np.exp(-(z**2) / 2 - log_masses) / np.sqrt(2 * np.pi)
    slopes, curvatures = y * ratios / spreads, ratios * (ratios + z) / spreads**2
    curvatures = np.maximum(curvatures, _FLATTEST / spreads**2)
    return curvatures / (1 - variances * curvatures), means + slopes / curvatures, log_masses
