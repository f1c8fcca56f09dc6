"""What the Gaussian process regressor and classifier share: arguments, reading, explanations."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_bool, check_choice, check_int, check_real, check_verbose
from .._base.inputs import check_groups, check_seed
from .._base.memory import MEGABYTE
from .._base.parallel import check_n_jobs
from .._base.types import Array, MatrixLike, Seed
from .._stored.plain import StoresRecords
from ..kernel.gram import require_kernel
from ..kernel.kernels import NeuralTangentKernel, resolve
from ..skeleton.activation import Activation, as_activation
from ..table.reading import Cells, tag_as_table
from .conditioning import HeldOutSet
from .fitting import Fit, fit_process
from .kernel.features import Features
from .likelihoods.base import Likelihood
from .plan import Options
from .summary import Measurements, Summary
from .training_set import Samples


class ProcessEstimator(StoresRecords, BaseEstimator):
    """An estimator with the arguments of `ConjugateGPRegressor`, but for its loss."""

    depth: int
    activation: str | Activation
    categorical_features: Any
    solver: str
    warm_start: bool
    memory_budget: float
    n_jobs: int | None
    random_state: Seed
    verbose: bool
    _fit: Fit
    _measurements: Measurements

    @property
    def column_kinds_(self) -> Array:
        """What each column is read as."""
        check_is_fitted(self)
        return self._fit.encoding.kinds

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the variance of the contributions that `explain` gives."""
        check_is_fitted(self)
        return self._fit.model.importances

    def summary(self) -> Summary:
        """Return how each column was read, and how well held-out rows are predicted.

        Returns
        -------
        Summary
            A record that prints as a table, and as HTML in a notebook. Each of its `columns` has a
            `name`, a `kind`, a `format` (or unit), its shares of `gaps` and of `unreadable` cells,
            and its `importance`. Then come `n_rows`, `n_distinct_rows` and `solver`. Each entry of
            `held_out` says what was `left_out`, and has the `metric`, the `loss` and the
            `constant_loss`.

        Examples
        --------
        >>> from sklearn_ck import ConjugateGPRegressor
        >>> X = [[f"{weight} kg"] for weight in range(9)] + [["n/a"]]
        >>> column = ConjugateGPRegressor().fit(X, range(10)).summary().columns[0]
        >>> column.kind, column.format, column.unreadable
        ('number', 'kg', 0.1)
        """
        check_is_fitted(self)
        return Summary.of(self._fit, self._measurements, self.solver_)

    def _fit_process(
        self,
        table: list[Cells],
        y: Array,
        targets: Array,
        weights: Array,
        groups: ArrayLike | None,
        likelihood: Likelihood,
    ) -> list[HeldOutSet]:
        """Fit the coded `targets` of `y`, and return each process's held-out outputs."""
        kept, numbers = np.flatnonzero(weights), check_groups(groups, weights)
        numbers = None if numbers is None else numbers[kept]
        table = [cells[kept] for cells in table]
        samples = Samples(table, y[kept].astype(np.float64), targets[kept], weights[kept], numbers)
        last = getattr(self, "_fit", None) if check_bool("warm_start", self.warm_start) else None
        self._fit, held_out, self.solver_ = fit_process(
            samples, likelihood, self._network(), self._options(), last
        )
        self._measurements = Measurements.of(self._fit, samples, held_out)
        return held_out

    def _values(self, X: MatrixLike) -> Array:
        check_is_fitted(self)
        return self._fit.encoding.values(self, X)

    def _features(self, X: MatrixLike) -> Features:
        values = self._values(X)
        return self._fit.model.rows.encode(values)

    def _network(self) -> tuple[int, Activation]:
        depth, activation = check_int("depth", self.depth), as_activation(self.activation)
        require_kernel(resolve(NeuralTangentKernel(depth, activation)))
        return depth, activation

    def _options(self) -> Options:
        return Options(
            check_choice("solver", self.solver, ("auto", "exact", "local")),
            MEGABYTE * check_real("memory_budget", self.memory_budget, 1, closed=True),
            check_n_jobs(self.n_jobs),
            int(check_seed(self.random_state).randint(2**31 - 1)),
            check_verbose(self.verbose),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        return tag_as_table(super().__sklearn_tags__())
