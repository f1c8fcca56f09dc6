"""The Gaussian process on tables, as a regressor."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d

from .._base.checks import check_choice, check_int, check_real, invalid
from .._base.inputs import check_sample_weight, check_seed
from .._base.spectrum import Spectrum
from .._base.state import all_or_nothing
from .._base.targets import TargetCode, check_targets
from .._base.types import Array, MatrixLike, Seed
from ..skeleton.activation import Activation
from ..table.reading import read
from .counts import Counts
from .estimator import ProcessEstimator
from .likelihoods import Gamma, Gaussian
from .quantities import Quantity

_LOSSES = {"squared_error": Gaussian(), "poisson": Counts(), "gamma": Gamma()}


class ConjugateGPRegressor(RegressorMixin, ProcessEstimator):
    """An infinitely wide network as a Gaussian process regressor, for raw tables.

    It needs no preprocessing and no tuning: it learns how much each column matters, and how noisy
    the target is. It gives prediction intervals, posterior draws and explanations.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        "poisson" is for counts, y ≥ 0, and "gamma" for amounts such as prices, y > 0. Both model
        the logarithm of the mean. The variance of counts is learned, as a·mean + b·mean², so they
        may be overdispersed.
    depth : int, default=2
        The network's number of hidden layers.
    activation : str or Activation, default="relu"
        Their activation function, by name as in `ConjugateKernel`.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        Further columns to take as categories: their names, their indices or a mask. Text, boolean
        and categorical columns always are.
    solver : {"auto", "exact", "local"}, default="auto"
        "exact" takes time cubic in the samples. "local" takes linear time: it is exact within
        blocks of neighbouring samples, and approximate between them. "auto" is exact for up to
        5,000 distinct samples, if they fit in `memory_budget`.
    warm_start : bool, default=False
        Whether to start from the kernel of the last fit, which is much faster in a loop that adds a
        few samples at a time. The kernel is learned anew whenever a fifth of the samples are new.
    memory_budget : float, default=2048
        The megabytes that the solver may use, beside the data.
    n_jobs : int, optional
        The number of joblib workers for the blocks of the local solver. None is one process, which
        uses the threads that BLAS may use.
    random_state : int, RandomState or None, default=0
        Seeds the subsamples, the folds and the blocks.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the variance of the contributions that `explain` gives.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they are all strings.

    See Also
    --------
    ConjugateRidge : For images, embeddings and sparse text, and for several outputs.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_ck import ConjugateGPRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ConjugateGPRegressor().fit(X[:150], y[:150])
    >>> low, high = model.predict_interval(X[150:], coverage=0.9).T
    >>> bool(0.85 < ((low <= y[150:]) & (y[150:] <= high)).mean() < 0.95)
    True
    """

    _quantity: Quantity

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        depth: int = 2,
        activation: str | Activation = "relu",
        categorical_features: Any = "from_dtype",
        solver: str = "auto",
        warm_start: bool = False,
        memory_budget: float = 2048,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.loss = loss
        self.depth = depth
        self.activation = activation
        self.categorical_features = categorical_features
        self.solver = solver
        self.warm_start = warm_start
        self.memory_budget = memory_budget
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> ConjugateGPRegressor:
        """Learn the kernel, and condition it on the data.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A pandas, polars or Arrow table, or an array. It may hold numbers, text, categories,
            booleans, dates and durations, with missing values.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight. A weight of 2 is the same as a copy of the sample.

        Returns
        -------
        ConjugateGPRegressor
            This estimator.
        """
        with all_or_nothing(self):
            loss, cells = check_choice("loss", self.loss, _LOSSES), read(self, X, reset=True)
            given = column_or_1d(
                check_targets(y, len(cells[0].values)), dtype=np.float64, warn=True
            )
            weights = check_sample_weight(sample_weight, len(given))
            self._shift, self._unit = _units(loss, given[weights > 0], weights[weights > 0])
            targets = (given[:, None] - self._shift) / self._unit
            task, values, last = self._training(cells, given, targets, weights, loss)
            whole = loss == "poisson" and not np.mod(given[weights > 0], 1).any()
            step, start = whole / self._unit, self._quantity if last else None
            self._quantity = Quantity.fit(task, _LOSSES[loss], values, step, start)
            self._model = self._quantity.model
        return self

    def predict(
        self, X: MatrixLike, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean target, and on request how uncertain that mean is.

        Neither the deviation nor the covariance includes the noise of a new observation: for that,
        see `predict_interval`.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.
        return_std : bool, default=False
            Whether to return the posterior's standard deviation too.
        return_cov : bool, default=False
            Whether to return its covariance too.

        Returns
        -------
        y_mean : ndarray of shape (n_samples,)
            The predictions.
        y_std : ndarray of shape (n_samples,)
            Only with `return_std`.
        y_cov : ndarray of shape (n_samples, n_samples)
            Only with `return_cov`.
        """
        if return_std and return_cov:
            raise ValueError("Pass at most one of return_std and return_cov.")
        if not (return_std or return_cov):
            return self._targets(self._scores(X)[:, 0])
        values, quantity = self._values(X), self._quantity
        f, spread = quantity.covariance(values) if return_cov else quantity.moments(values)
        means = self._targets(f)
        units = np.full(len(f), self._unit)
        if quantity.likelihood.power:  # The posterior is log-normal, with these means.
            units, spread = means, np.expm1(spread)
        return means, (units[:, None] * spread * units if return_cov else units * np.sqrt(spread))

    def sample_y(self, X: MatrixLike, n_samples: int = 1, random_state: Seed = 0) -> Array:
        """Draw mean functions from the posterior, jointly over the samples and without noise.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples_X, n_features)
            A table with the columns seen in `fit`.
        n_samples : int, default=1
            The number of draws.
        random_state : int, RandomState or None, default=0
            Seeds them.

        Returns
        -------
        ndarray of shape (n_samples_X, n_samples)
            A column for each draw.
        """
        values, n_samples = self._values(X), check_int("n_samples", n_samples)
        f, covariance = self._quantity.covariance(values)
        normal = check_seed(random_state).normal(size=(len(f), n_samples))
        if self._quantity.likelihood.power:  # So that the draws' mean is the prediction.
            f -= covariance.diagonal() / 2
        covariance.flat[:: len(f) + 1] += 1e-12 * self._quantity.amplitude  # Above its rounding.
        return self._targets(f[:, None] + Spectrum.of(covariance).apply(np.sqrt, normal))

    def predict_quantiles(self, X: MatrixLike, quantiles: ArrayLike) -> Array:
        """Return quantiles of a new observation, noise included. They never cross.

        The first call learns how the noise varies, which takes as long as two to five more fits.
        That is kept until the next fit, in pickles too.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.
        quantiles : array-like of shape (n_quantiles,)
            Levels between 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            A column for each level. Under "poisson" they are whole numbers if the targets were.
        """
        values = self._values(X)
        if np.ndim(quantiles) > 1 or not np.size(quantiles):
            raise invalid("quantiles", quantiles, "a list of numbers in (0, 1)")
        levels = np.array([check_real("quantiles", q, 0, 1) for q in np.ravel(quantiles).tolist()])
        found = self._shift + self._unit * self._quantity.quantiles(values, levels)
        return np.floor(found) if self._quantity.step else found

    def predict_interval(self, X: MatrixLike, coverage: float = 0.9) -> Array:
        """Return the central interval of a new observation, from `predict_quantiles`.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.
        coverage : float, default=0.9
            The share of new observations that it should hold.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper bounds.
        """
        tail = (1 - check_real("coverage", coverage, 0, 1)) / 2
        return self.predict_quantiles(X, [tail, 1 - tail])

    def explain(self, X: MatrixLike) -> Array:
        """Return how much each column adds to the prediction, and last a baseline.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features + 1)
            A row sums to the prediction, or for "poisson" and "gamma" to its logarithm. The
            baseline is about the mean of that over the training samples.
        """
        contributions = self._contributions(X)[:, 0]
        logarithmic = self._quantity.likelihood.power > 0
        contributions *= 1 if logarithmic else self._unit
        contributions[:, -1] += np.log(self._unit) if logarithmic else self._shift
        return contributions

    def _targets(self, f: Array) -> Array:
        return self._shift + self._unit * self._quantity.likelihood.mean(f)


def _units(loss: str, y: Array, weights: Array) -> tuple[float, float]:
    """Return the shift and the unit that standardise targets, or refuse those outside the loss."""
    distinct, places = np.unique(y, return_inverse=True)  # Adam would magnify a sum's rounding.
    code = TargetCode.of(distinct, np.bincount(places, weights))
    if loss == "squared_error":
        return float(code.mean), float(code.scale)
    if y.min() < 0 or not (y.any() if loss == "poisson" else y.all()):
        wanted = "y ≥ 0, not all zero" if loss == "poisson" else "y > 0"
        raise ValueError(
            f"loss={loss!r} needs {wanted}, but y goes from {y.min():g} to {y.max():g}: correct "
            "those targets, or pass loss='squared_error'."
        )
    return 0.0, float(code.mean)
