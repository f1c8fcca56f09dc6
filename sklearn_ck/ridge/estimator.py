"""What the ridge regressor and classifier share: checking their arguments, and keeping a fit."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.checks import (
    check_choice,
    check_int,
    check_real,
    check_real_or_auto,
    check_verbose,
    invalid,
    is_auto,
    is_sequence,
    one_or_each,
)
from .._base.inputs import check_groups, check_seed
from .._base.memory import MEGABYTE
from .._base.parallel import check_n_jobs
from .._base.targets import Code
from .._base.types import Array, Matrix, MatrixLike, Seed
from ..kernel.expansion import KernelExpansion, check_kernel
from ..kernel.precomputed import is_precomputed
from ..losses import Loss
from .choices import Request
from .fitting import Ridge, fit_ridge
from .solvers.problem import Options
from .solvers.selection import SOLVERS


class RidgeEstimator(KernelExpansion):
    """An estimator with the arguments of `ConjugateRidge`."""

    alpha: Any
    solver: str
    memory_budget: float
    n_components: int | None
    tol: float | None
    max_iter: int
    n_jobs: int | None
    verbose: bool
    random_state: Seed
    learn_scales: bool | str
    _default_tol: float
    _keep_code: Any
    _with_a_kernel = "kernel=ConjugateKernel() and, to keep the length scales, learn_scales=True"

    @property
    def feature_importances_(self) -> Array:
        """How much each feature moves the prediction, as shares of 1. It needs learned scales."""
        check_is_fitted(self)
        if self._importances is None:
            raise AttributeError(
                "feature_importances_ exists only where length scales were learned: pass "
                "learn_scales=True, and a kernel that is not precomputed."
            )
        return self._importances

    def _fit(
        self,
        X: Matrix,
        y: Array,
        code: Code,
        weights: Array,
        groups: Any,
        per_target: bool,
        loss: Loss | None,
    ) -> Ridge:
        """Fit, and keep what both estimators have."""
        kernel = None if self.kernel is None else check_kernel(self.kernel)
        alphas = _check_alpha(self.alpha, code.n_outputs)
        learns = _check_learn_scales(self.learn_scales)
        if learns and is_precomputed(kernel):
            raise invalid("learn_scales", True, "False: kernel='precomputed' has no features")
        request = Request(kernel, alphas, learns, per_target, loss, check_groups(groups, weights))
        ridge = fit_ridge(X, code.encode(y), weights, request, self._options())
        fit = ridge.fit
        self._keep_code(code)
        self._keep_expansion(ridge.kernel, X, fit.support, fit.coef.reshape(-1, *code.shape))
        self.intercept_, self._importances = (
            ridge.intercept.reshape(code.shape)[()],
            ridge.importances,
        )
        several = code.shape and (is_sequence(self.alpha) or (per_target and alphas is None))
        self.alpha_ = fit.alphas if several else float(fit.alphas[0])
        self.solver_, self.residual_, self.n_iter_ = ridge.solver, fit.residual, fit.n_iter
        return ridge

    def _options(self) -> Options:
        count = self.n_components
        return Options(
            check_choice("solver", self.solver, ("auto", *SOLVERS)),
            MEGABYTE * check_real("memory_budget", self.memory_budget, 1, closed=True),
            None if count is None else check_int("n_components", count),
            self._default_tol if self.tol is None else check_real("tol", self.tol, 0, 1),
            check_int("max_iter", self.max_iter),
            check_n_jobs(self.n_jobs),
            check_verbose(self.verbose),
            check_seed(self.random_state),
        )

    def _scores(self, X: MatrixLike) -> Array:
        return super()._scores(X) + self.intercept_


def _check_alpha(alpha: Any, n_outputs: int) -> Array | None:
    if not is_sequence(alpha):
        value = check_real_or_auto("alpha", alpha, closed=True)
        return None if value is None else np.full(n_outputs, value)
    return np.array(
        one_or_each("alpha", alpha, n_outputs, "output", partial(check_real, "alpha", closed=True))
    )


def _check_learn_scales(value: Any) -> bool | None:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not is_auto(value):
        raise invalid("learn_scales", value, "'auto', True or False")
    return None
