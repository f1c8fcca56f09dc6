"""The likelihoods, a file each."""

from .base import Likelihood
from .counts import Counts
from .gamma import Gamma
from .gaussian import Gaussian

#: By the regressor's `loss`.
LOSSES: dict[str, type[Likelihood]] = {kind.loss: kind for kind in (Gaussian, Counts, Gamma)}
