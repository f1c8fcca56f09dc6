"""The recipes of docs/contributing.md, followed for a new operation and a new layer."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import ConjugateKernel, Skeleton, SkeletonFeatures, SkeletonNetRegressor
from sklearn_ck.kernel.covariance.steps import Rule, covariance_rule, identity
from sklearn_ck.network.model.layers import DenseLinear, realise_layer
from sklearn_ck.network.model.operations import realise_operation
from sklearn_ck.skeleton.layers import Dense, Layer, Source
from sklearn_ck.skeleton.operations import Operation

from ..helpers import KERNELS, rows

X = rows(9, 12)


@dataclass(frozen=True)
class Unknown(Operation):
    shape: tuple


class Head(Unknown):
    """Keeps the first nodes of a line."""


@covariance_rule.register
def _(part: Head, grid, source):
    return Rule(identity)


@realise_operation.register
def _(part: Head, group):
    kept, whole = group.offsets[[part.shape[0], -1]]

    def pullback(delta):
        return np.pad(delta, [(0, 0), (0, whole - kept)])

    return lambda values: (values[:, :kept], pullback), group.channels


@dataclass(frozen=True)
class UnknownLayer(Layer):
    sources: tuple
    activation = skip = None
    shape, n_nodes, degree, shared = (1,), 1, 1, True

    def mean(self, values):
        return values[self.sources[0].group][:1]

    def spread(self, value, into):
        into[self.sources[0].group][:1] += value


class First(UnknownLayer):
    """One node that reads the first node of a line."""


@covariance_rule.register
def _(part: First, grid, source):
    return Rule(identity)


@realise_layer.register
def _(part: First, groups, width):
    return DenseLinear(Dense(part.sources, None), groups, width)


class Extended(Skeleton):
    def head(self, n, kind=Head):
        return self._then(self._wiring.followed_by(kind((n,))), ("head", (n,), {}))

    def first(self, kind=First):
        layer = kind((Source(self._wiring.output, 0, 1),))
        return self._then(self._wiring.extended([layer]), ("first", (), {}))


#: Each new skeleton, a known one that equals it, and the columns which that one reads.
CASES = [
    (Extended.grid(6).conv(2).head(3).dense(), Skeleton.grid(4).conv(2).dense(), 8),
    (Extended.grid(6).first().dense(), Skeleton.fully_connected(2), 2),
]


@pytest.mark.parametrize(("new", "known", "d"), CASES)
@pytest.mark.parametrize("embedding", ["lift", "raw"])
@pytest.mark.parametrize("kind", KERNELS)
def test_the_kernel_and_its_gradient(new, known, d, embedding, kind):
    options = {"embedding": embedding, "bias_fraction": 0.1}
    found = kind(skeleton=new, **options)(X, eval_gradient=True)
    expected = kind(skeleton=known, **options)(X[:, :d], eval_gradient=True)
    assert_allclose(np.dstack(found), np.dstack(expected), atol=1e-7)


@pytest.mark.parametrize(("new", "known", "d"), CASES)
def test_the_network_takes_the_same_steps(new, known, d):
    options = {"width": 5, "n_steps": 9, "learning_rate": 0.3, "random_state": 0}
    found = SkeletonNetRegressor(skeleton=new, **options).fit(X, X[:, 0]).predict(X)
    expected = SkeletonNetRegressor(skeleton=known, **options).fit(X[:, :d], X[:, 0])
    assert_allclose(found, expected.predict(X[:, :d]))


@pytest.mark.parametrize(
    "skeleton", [Extended.grid(6).head(3, Unknown).dense(), Extended.grid(6).first(UnknownLayer)]
)
def test_a_part_without_a_rule_raises(skeleton):
    with pytest.raises(NotImplementedError, match="kernel has no rule for Unknown"):
        ConjugateKernel(skeleton=skeleton, embedding="raw")(X)
    with pytest.raises(NotImplementedError, match="network has no rule for Unknown"):
        SkeletonFeatures(skeleton=skeleton).fit(X)
