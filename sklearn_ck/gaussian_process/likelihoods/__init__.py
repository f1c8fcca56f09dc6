"""The likelihoods, a file each."""

from .absolute_error import AbsoluteError
from .base import Likelihood
from .counts import Counts
from .gamma import Gamma
from .gaussian import Gaussian

#: By the regressor's `loss`.
LOSSES: dict[str, type[Likelihood]] = {
    kind.loss: kind for kind in (Gaussian, AbsoluteError, Counts, Gamma)
}
