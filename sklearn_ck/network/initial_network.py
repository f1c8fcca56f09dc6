"""What the networks and the random features share: an architecture, widths, and W₀."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from .._base.inputs import check_estimator_rows, check_seed
from .._base.types import Array, Matrix, MatrixLike
from .._stored.formats import Versioned
from ..kernel.kernels import ConjugateKernel
from ..skeleton.architecture import ARGUMENTS, Architecture, depth_of
from .model.parameters import Parameters
from .model.realisation import Realisation


class SkeletonModel(Versioned, BaseEstimator):
    """An estimator that holds the six architecture arguments, `width` and `random_state`."""

    width: Any
    random_state: Any

    def conjugate_kernel(self) -> ConjugateKernel:
        """Return the kernel of this architecture: the limit of infinite width.

        Returns
        -------
        ConjugateKernel
            A new kernel with this estimator's arguments, whether it is fitted or not.
        """
        Architecture.of(self)
        arguments = {name: getattr(self, name) for name in ARGUMENTS} | {"depth": depth_of(self)}
        return clone(ConjugateKernel(**arguments))

    def _keep_network(self, widths: tuple[Any, ...]) -> None:
        """Record the architecture, so that later changes of the arguments alter no prediction."""
        self._kernel, self.widths_ = self.conjugate_kernel(), widths

    @property
    def _last_width(self) -> int:
        return self.widths_[Architecture.of(self._kernel).wiring.output]

    def _fitted_network(self, parametrization: str = "paper", frozen: bool = False) -> Realisation:
        architecture = Architecture.of(self._kernel)
        return Realisation(architecture, self.widths_, self.n_features_in_, parametrization, frozen)

    def _outputs(self, rows: Matrix, parameters: Parameters, predict: bool) -> Array:
        with np.errstate(all="ignore"):
            outputs = self._fitted_network().outputs(parameters, rows, predict)
            if not np.isfinite([outputs.min(), outputs.max()]).all():
                raise ValueError("The network overflows on X: pass a bounded activation.")
        return outputs

    def _checked(self, X: MatrixLike) -> Matrix:
        check_is_fitted(self)
        return check_estimator_rows(self, X, reset=False)

    def _draw_seed(self) -> int:
        return int(check_seed(self.random_state).randint(2**31 - 1))
