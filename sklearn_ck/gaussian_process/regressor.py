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
from .._base.targets import check_targets
from .._base.types import Array, MatrixLike, Seed
from ..skeleton.activation import Activation
from ..table.reading import read
from .estimator import ProcessEstimator
from .intervals import Intervals
from .likelihoods import LOSSES


class ConjugateGPRegressor(RegressorMixin, ProcessEstimator):
    """An infinitely wide network as a Gaussian process regressor, for raw tables.

    It needs no preprocessing and no tuning: it learns how much each column matters, and how noisy
    the target is. It gives prediction intervals, posterior draws and explanations.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "poisson", "gamma"}, default="squared_error"
        "absolute_error" predicts the median, which a wild target does not move. The others predict
        the mean. "poisson" is for counts, rates and claims, y ≥ 0, and "gamma" for amounts such as
        prices, y > 0. Both model the logarithm of the mean. The variance under "poisson" is
        learned, as a·mean + b·mean², so counts may be overdispersed.
    depth : int, default=2
        The network's number of hidden layers.
    activation : str or Activation, default="relu"
        Their activation function, by name as in `ConjugateKernel`.
    categorical_features : array-like of str, int or bool, or "from_dtype", default="from_dtype"
        Columns whose cells are levels exactly as given, as those of a categorical dtype are: their
        names, their indices or a mask. Other text may be read as numbers, dates or words.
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
    column_kinds_ : ndarray of shape (n_features,)
        What each column is read as: "number", "category", "date", "duration", "text" or "ignored".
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
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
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
        groups : array-like of shape (n_samples,), optional
            Each sample's subject, such as a patient. Pass it if predictions are for subjects that
            `fit` has not seen.

        Returns
        -------
        ConjugateGPRegressor
            This estimator.
        """
        with all_or_nothing(self):
            loss, table = check_choice("loss", self.loss, LOSSES), read(self, X, reset=True)
            given = column_or_1d(check_targets(y, len(table[0])), dtype=np.float64, warn=True)
            weights = check_sample_weight(sample_weight, len(given))
            likelihood = LOSSES[loss].for_targets(given[weights > 0], weights[weights > 0])
            targets = likelihood.encode(given)
            held_out = self._fit_process(table, given, targets, weights, groups, likelihood)
            self._intervals = Intervals(self._fit, held_out)
        return self

    def predict(
        self, X: MatrixLike, return_std: bool = False, return_cov: bool = False
    ) -> Array | tuple[Array, Array]:
        """Return the mean target, or the median, and on request how uncertain that is.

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
        values, model = self._values(X), self._fit.model
        features, likelihood = model.rows.encode(values), model.likelihood
        outputs, shares = model.outputs(features)
        f, means = outputs[:, 0], likelihood.decode(likelihood.mean(outputs[:, 0]))
        if return_cov:
            return means, likelihood.covariance(
                outputs, f, model.covariance(values, features, shares)
            )
        if return_std:
            each = model.variances(features)
            variances = np.sum(shares * each, axis=0) + model.unknown_variance(
                values, features, each, shares
            )
            return means, likelihood.deviations(f, variances)
        return means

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
        values, model = self._values(X), self._fit.model
        features = model.rows.encode(values)
        normal = check_seed(random_state).normal(
            size=(len(features), check_int("n_samples", n_samples))
        )
        f, shares = model.outputs(features)
        covariance = model.covariance(values, features, shares)
        variances = covariance.diagonal()[:, None].copy()
        # Above the covariance's rounding.
        covariance.flat[:: len(f) + 1] += 1e-12 * max(p.amplitude for p in model.processes)
        return self._fit.model.likelihood.draws(
            f, Spectrum.of(covariance).apply(np.sqrt, normal), variances
        )

    def predict_quantiles(
        self, X: MatrixLike, quantiles: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Return quantiles of a new observation, noise included. They never cross.

        The first call learns how the noise varies, which takes up to as long as the fit.
        That is kept until the next fit, in pickles too.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.
        quantiles : array-like of shape (n_quantiles,)
            Levels between 0 and 1.
        sample_weight : array-like of shape (n_samples,), optional
            Each new observation's weight, in the unit of those given to `fit`: it is then a rate at
            that exposure, or a mean of that many. By default it is like a typical training sample.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            A column for each level. Under "poisson" they are whole numbers if the targets were.
        """
        values = self._values(X)
        if np.ndim(quantiles) > 1 or not np.size(quantiles):
            raise invalid("quantiles", quantiles, "a list of numbers in (0, 1)")
        levels = np.array([check_real("quantiles", q, 0, 1) for q in np.ravel(quantiles).tolist()])
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(values))
        if weights is not None and not weights.all():
            raise invalid("sample_weight", sample_weight, "a weight above zero for each row")
        return self._intervals.quantiles(values, levels, weights)

    def predict_interval(
        self, X: MatrixLike, coverage: float = 0.9, *, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Return the central interval of a new observation, from `predict_quantiles`.

        Parameters
        ----------
        X : {data frame, array-like} of shape (n_samples, n_features)
            A table with the columns seen in `fit`.
        coverage : float, default=0.9
            The share of new observations that it should hold.
        sample_weight : array-like of shape (n_samples,), optional
            Each new observation's weight, in the unit of those given to `fit`: it is then a rate at
            that exposure, or a mean of that many. By default it is like a typical training sample.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper bounds.
        """
        tail = (1 - check_real("coverage", coverage, 0, 1)) / 2
        return self.predict_quantiles(X, [tail, 1 - tail], sample_weight=sample_weight)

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
        features = self._features(X)
        offset, factor = self._fit.model.likelihood.link_units
        contributions = factor * self._fit.model.explain(features)[:, 0]
        contributions[:, -1] += offset
        return contributions
