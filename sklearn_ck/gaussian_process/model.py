"""A fitted model: one or two processes, and their blend."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.memory import require_gram_result
from .._base.threads import one_blas_thread
from .._base.types import Array
from .._stored.plain import Record
from ..tuning.novelty import Novelty
from .forecasting import forecast_errors
from .kernel.features import Features, TrainingRows
from .likelihoods.base import Likelihood
from .readout import Readout
from .solvers.base import Posterior


@dataclass(frozen=True)
class Process(Record, tag="process"):
    """Its outputs are readout(mean + the posterior's), with amplitude times its covariance."""

    posterior: Posterior
    mean: Array
    amplitude: float
    readout: Readout

    @property
    def dispersion(self) -> float:
        """φ, which under squared error is the variance of the noise."""
        return self.amplitude * self.posterior.kernel.noise

    def outputs(self, X: Features) -> tuple[Array, Array]:
        """Return them, and each row's squared distance to the nearest training row."""
        means, distances = self.posterior.mean_and_distance(X)
        return self.readout(self.mean + means), distances

    def attributions(self, X: Features) -> Array:
        """Return each column's part of the outputs, in shape (rows, outputs, columns)."""
        outputs = self.mean + self.posterior.mean(X)
        return self.readout.attributions(outputs, self.posterior.attributions(X))


@dataclass(frozen=True)
class Model(Record, tag="model"):
    """The sharp process and then the cautious one, or either alone."""

    likelihood: Likelihood
    processes: list[Process]
    #: What shares a row between two, under the sharp kernel.
    novelty: Novelty | None
    #: The numbers of some training rows and their shares, on which explanations are centred.
    reference: tuple[Array, Array]

    @property
    def rows(self) -> TrainingRows:
        """The training rows."""
        return self.processes[0].posterior.rows

    def outputs(self, X: Features) -> tuple[Array, Array]:
        """Return a column for each output, and each process's share in each row."""
        with one_blas_thread():  # Once for all: it takes as long as one row does.
            each, distances = zip(*(process.outputs(X) for process in self.processes), strict=True)
            shares, undated = np.ones((1, len(X))), self.processes[0].posterior.undated
            if self.novelty:
                nearest = undated.mean_and_distance(X)[1] if undated else distances[0]
                shares = self.novelty.shares(nearest)
        return self.likelihood.blend(np.array(each), shares), shares

    def variances(self, X: Features) -> Array:
        """Return each process's variance of each row's output."""
        return np.array([p.amplitude * p.posterior.variance(X) for p in self.processes])

    def unknown_variance(
        self, values: Array, X: Features, variances: Array, shares: Array
    ) -> Array:
        """Return what each row's output has beyond the `variances`, where it is unlike any seen.

        A first gap, a new level or a far value adds its column's variance. Beyond the training
        dates, errors exceed what a process says by as much as in its forecasts of its own rows.
        """
        layout = self.processes[0].posterior.kernel.layout
        ignorance, added = np.zeros((layout.n_columns, len(X))), np.zeros(len(X))
        for group in self.rows.groups:
            np.maximum(
                ignorance[group.column], group.ignorance(values), out=ignorance[group.column]
            )
        if ignorance.any():
            added += self._explainers[0].variances @ ignorance
        if (beyond := np.abs(X.ranks[:, layout.times] - 0.5) > 0.5).any():
            factors = (self._forecast_factors[:, None] * beyond).max(axis=2).clip(1)
            noise = np.array([[process.dispersion] for process in self.processes])
            added += np.sum(shares * (factors - 1) * (variances + noise), axis=0)
        return self.likelihood.of_unknown(added)

    def covariance(self, values: Array, X: Features, shares: Array) -> Array:
        """Return that of the outputs. It is never less than both processes' own."""
        require_gram_result(3 * len(X), len(X), "Pass fewer rows at a time.")
        result, variances = np.zeros((len(X), len(X))), []
        for process, roots in zip(self.processes, np.sqrt(shares), strict=True):
            own = process.amplitude * process.posterior.covariance(X)
            result += roots[:, None] * own * roots
            variances.append(own.diagonal().clip(0))
        result.flat[:: len(X) + 1] += self.unknown_variance(values, X, np.array(variances), shares)
        return result

    def explain(self, X: Features) -> Array:
        """Return the contributions and a baseline, in shape (rows, outputs, columns + 1)."""
        outputs, shares = self.outputs(X)
        found = np.einsum("pi,pikc->ikc", shares, [explainer(X) for explainer in self._explainers])
        found[..., :-1] = _completed(found[..., :-1], outputs - found[..., -1])
        return found

    @property
    def importances(self) -> Array:
        """Each column's share of the contributions' variance over the training rows."""
        variances = self._explainers[0].variances
        sizes = variances if variances.any() else np.ones_like(variances)
        return sizes / sizes.sum()

    @cached_property
    def _forecast_factors(self) -> Array:
        """For each process and date column, its forecasts' squared errors over their variances."""
        return np.array([forecast_errors(p.posterior) / p.amplitude for p in self.processes])

    @cached_property
    def _explainers(self) -> list[Explainer]:
        rows, shares = self.reference
        return [Explainer(process, self.rows.features[rows], shares) for process in self.processes]


class Explainer:
    """A process's attributions, centred on some reference rows, which have these `shares`."""

    def __init__(self, process: Process, reference: Features, shares: Array) -> None:
        self._process = process
        parts, outputs = process.attributions(reference), process.outputs(reference)[0]
        #: The outputs at the mean row, from which the attributions start.
        self._origin = shares @ (outputs - parts.sum(axis=2))
        parts = _completed(parts, outputs - self._origin)
        self._means = np.tensordot(shares, parts, 1)
        #: That of each column's contributions.
        self.variances = shares @ np.square(parts - self._means).sum(axis=1)

    def __call__(self, X: Features) -> Array:
        outputs = self._process.outputs(X)[0]
        parts = _completed(self._process.attributions(X), outputs - self._origin) - self._means
        baseline = self._origin + self._means.sum(axis=1)
        return np.dstack([parts, np.broadcast_to(baseline, outputs.shape)])


def _completed(parts: Array, totals: Array) -> Array:
    """Share out what the quadrature, the blocks or the blend leave of the `totals`, by size."""
    sizes = np.abs(parts) + np.finfo(np.float64).tiny
    rest = totals - parts.sum(axis=2)
    return parts + sizes / sizes.sum(axis=2, keepdims=True) * rest[..., None]
