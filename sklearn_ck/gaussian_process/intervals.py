"""The quantiles of a new observation.

On the scale where the likelihood's noise is even, an observation is a centre plus a deviation times
a residual. `Noise` learns the residuals' law, from predictions that never saw their own targets.

Counts are first spread evenly up to the next count, so the floor of a quantile is theirs (Machado
and Santos Silva, 2005). Otherwise a bound just above 0 would shut out every zero. Amounts that
are no counts have a mass at zero, which no smooth law has, so their lowest quantiles are set to it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from threading import Lock

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from .._base.types import Array
from .._stored.plain import Record
from .conditioning import HeldOutSet
from .fitting import Fit
from .noise import Noise

#: Among rows that look alike, the held-out f is lowest where the target is highest, so `Noise`
#: could read each residual from it. It sees f with a random error of so many of f's deviations.
BLUR = 0.5


@dataclass
class Intervals(Record, tag="intervals"):
    """A fit, each of its processes' held-out outputs, and from the first call on their noise."""

    fit: Fit
    held_out: list[HeldOutSet]
    #: That of a typical sample whatever its weight, and that of one whose weight is given.
    noise: Noise | None = None
    weighted_noise: Noise | None = None

    def __post_init__(self) -> None:
        self._lock = Lock()

    def quantiles(self, values: Array, levels: Array, weights: Array | None) -> Array:
        """Return them in the user's units, with a column for each level."""
        with self._lock:
            if weights is None:
                self.noise = noise = self.noise or self._learn_noise(weighted=False)
            else:
                self.weighted_noise = noise = self.weighted_noise or self._learn_noise(
                    weighted=True
                )
        model, likelihood = self.fit.model, self.fit.model.likelihood
        X = model.rows.encode(values)
        outputs, shares = model.outputs(X)
        f, variances = outputs[:, 0], model.variances(X)
        centres, deviations = self._stabilised(f, variances, weights)
        found = noise.quantiles(values, f, shares * deviations, np.r_[0.5, levels])
        # No residual has shown what is unknown, so that part is normal, and adds its square.
        unknown = model.unknown_variance(values, X, variances, shares) * likelihood.information(f)
        squares = np.square(found[:, 1:] - found[:, :1]) + unknown[:, None] * ndtri(levels) ** 2
        residuals = found[:, :1] + np.sign(levels - 0.5) * np.sqrt(squares)
        found = likelihood.decode(likelihood.unstabilise(centres[:, None] + residuals))
        steps = np.reshape(likelihood.steps(weights), (-1, 1))
        if not steps.any():
            return found * (levels > self._chance_of_zero(f, weights)[:, None])
        return np.floor(found / steps) / (1 if weights is None else weights[:, None])

    def _chance_of_zero(self, f: Array, weights: Array | None) -> Array:
        """Return that of an amount which is a sum of events: exp(−rate·mean·weight).

        The rate gives the held-out observations their own number of zeros.
        """
        model = self.fit.model
        if not (model.likelihood.has_events and self.held_out):
            return np.zeros(len(f))
        seen, outputs = self.held_out[-1].observations, self.held_out[-1].outputs
        is_zero, sizes = seen.targets[:, 0] == 0, seen.weights * seen.shares
        if is_zero.all() or not is_zero.any():
            return np.zeros(len(f))
        means = model.likelihood.mean(model.processes[-1].readout(outputs)[:, 0])

        def excess(log_rate: float) -> float:
            return seen.draws @ (np.exp(-np.exp(log_rate) * means * sizes) - is_zero)

        rate = np.exp(brentq(excess, -100, 100)) * model.likelihood.mean(f)
        given = np.average(sizes, weights=seen.masses) if weights is None else weights
        return np.exp(-rate * given / (1 if weights is None else self.fit.weight_units))

    def _learn_noise(self, weighted: bool) -> Noise:
        likelihood, processes = self.fit.model.likelihood, self.fit.model.processes
        seen = self.held_out[0].observations
        if seen.draws.sum() < 1.5:
            raise ValueError("One distinct sample tells nothing of the noise: fit on more samples.")
        pairs = list(zip(processes, self.held_out, strict=True))
        f = np.array([process.readout(held.outputs)[:, 0] for process, held in pairs])
        variances = np.array([process.amplitude * held.variances for process, held in pairs])
        weights = self.fit.weight_units * seen.weights * seen.shares if weighted else None
        centres, deviations = self._stabilised(f, variances, weights)
        rng = np.random.default_rng(self.fit.options.seed)
        y = seen.targets[:, 0] + likelihood.steps(weights) / likelihood.unit * rng.random(len(seen))
        residuals = (likelihood.stabilise(y) - centres) / deviations
        # The kernels have seen these residuals, which are smaller than new ones by Akaike's factor.
        n_learned = np.array([[process.posterior.kernel.n_learned] for process in processes])
        worth = np.array([[held.masses.sum() / seen.masses.sum()] for held in self.held_out])
        n_draws = worth * max(seen.draws.sum(), len(self.fit.model.rows))
        residuals *= np.sqrt(1 + 2 * n_learned / n_draws)
        # Among twins, only the cautious process's outputs are free of their own targets.
        blurred = f[-1] + BLUR * np.sqrt(variances[-1]) * rng.standard_normal(len(seen))
        if weighted:  # Each draw now shows the noise as well as any other.
            seen = replace(seen, tempered=seen.draws)
        return Noise.learn(self.fit, seen, blurred, residuals)

    def _stabilised(self, f: Array, variances: Array, weights: Array | None) -> tuple[Array, Array]:
        """Return an observation's centre, and under each process its deviation, on that scale."""
        likelihood = self.fit.model.likelihood
        noise = np.array([[process.dispersion] for process in self.fit.model.processes])
        noise = noise if weights is None else noise * self.fit.weight_units / weights
        centres = likelihood.mean(f) + likelihood.steps(weights) / likelihood.unit / 2
        return likelihood.stabilise(centres), np.sqrt(noise + variances * likelihood.information(f))
