"""What the Gaussian process regressor and classifier share: arguments, reading, explanations."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.checks import check_bool, check_choice, check_int, check_real, check_verbose
from .._base.inputs import check_seed, row_keys
from .._base.memory import MEGABYTE
from .._base.parallel import check_n_jobs
from .._base.types import Array, MatrixLike, Seed
from .._base.warn import warn
from .._stored.formats import Versioned
from ..kernel.gram import require_kernel
from ..kernel.kernels import NeuralTangentKernel, resolve
from ..skeleton.activation import Activation, as_activation
from ..table.reading import Cells, tag_as_table
from ..table.schema import Column, features_of, later_values, values_of
from .conditioning import Options
from .events import gather
from .fitting import Task
from .model import Model

#: A warm start learns anew once this share of the rows was not there when it last did.
_NEW = 0.2


class Training(NamedTuple):
    """The encoded data, the distinct rows' values, and the model to start from, if any."""

    task: Task
    values: Array
    last: Model | None


class ProcessEstimator(Versioned, BaseEstimator):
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
    _model: Model
    _keys: Array

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the variance of the contributions that `explain` gives."""
        check_is_fitted(self)
        return self._model.importances

    def _training(
        self, cells: list[Cells], y: Array, targets: Array, weights: Array, purpose: Any
    ) -> Training:
        """Encode the data. `y` is as given, and the `purpose` is the loss's name or the classes."""
        network, options, kept = self._network(), self._options(), weights > 0
        if not kept.all():
            cells = [column._replace(values=column.values[kept]) for column in cells]
            y, targets, weights = y[kept], targets[kept], weights[kept]
        self._columns = [Column.of(column) for column in cells]
        values = values_of(self._columns, cells)
        setting = [purpose, network, [(column.name, column.kind) for column in self._columns]]
        last = self._last_model(setting, values, y)
        labelled, rng = isinstance(purpose, list), np.random.default_rng(options.seed)
        values, events = gather(values, targets, weights, labelled, rng)
        self.solver_ = options.solver_for(len(values))
        repeated = bool(np.median(np.bincount(events.places, events.counts)) > 1)
        features = features_of(self._columns, values[events.places], repeated)
        if not features and len(values) > 1:
            warn(
                "No column can be used, so every prediction is the same: text that never repeats "
                "is taken for an id. If it spells numbers or dates, convert it."
            )
        return Training(
            Task.of(features, values, events, network, replace(options, rough=labelled)),
            values,
            last,
        )

    def _last_model(self, setting: list[Any], values: Array, y: Array) -> Model | None:
        """Return the last fit's model if this fit is to start from it."""
        keys = row_keys(np.c_[values, y])
        warm = check_bool("warm_start", self.warm_start) and getattr(self, "_setting", 0) == setting
        if warm and np.isin(keys, self._keys).mean() > 1 - _NEW:
            return self._model
        self._setting, self._keys = setting, keys
        return None

    def _values(self, X: MatrixLike) -> Array:
        check_is_fitted(self)
        return later_values(self, self._columns, X)

    def _scores(self, X: MatrixLike) -> Array:
        values = self._values(X)
        return self._model.outputs(self._model.encode(values))

    def _contributions(self, X: MatrixLike) -> Array:
        values = self._values(X)
        return self._model.explain(self._model.encode(values))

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
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        return tag_as_table(super().__sklearn_tags__())
