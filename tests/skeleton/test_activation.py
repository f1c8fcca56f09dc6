"""Activations and their duals, against adaptive quadrature and closed forms."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ck import Activation, ConjugateKernel, SkeletonNetRegressor

from ..helpers import rows, task
from ..oracles import correlated_mean, gaussian_mean

FUNCTIONS = {
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x: max(x, 0.01 * x),
    "abs": abs,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "erf": math.erf,
    "tanh": math.tanh,
    "logistic": lambda x: 1 / (1 + math.exp(-x)),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "sin": math.sin,
    "cos": math.cos,
    "exp": math.exp,
    "identity": lambda x: x,
    "step": lambda x: float(x > 0),
}
RHO = np.r_[-1, -1 + 1e-9, np.linspace(-0.99, 0.99, 23), 1 - 1e-9, 1]


def hard_tanh(x):
    return np.clip(x, -1, 1)


def elu(x):
    return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))


CASES = [
    *((Activation(name), f, [0]) for name, f in FUNCTIONS.items()),
    (Activation("tanh", gain=2.5), lambda x: math.tanh(2.5 * x), []),
    (Activation("leaky_relu", slope=0.2), lambda x: max(x, 0.2 * x), [0]),
    (Activation.from_function(hard_tanh, kinks=[-1, 1]), lambda x: max(min(x, 1), -1), [-1, 1]),
    (Activation.from_function(elu, kinks=[0]), lambda x: x if x > 0 else math.expm1(x), [0]),
    (Activation.from_function(lambda x: x > 0.5, kinks=[0.5]), lambda x: float(x > 0.5), [0.5]),
]


@pytest.mark.parametrize(("activation", "f", "kinks"), CASES, ids=[repr(c[0]) for c in CASES])
def test_values_and_dual_match_quadrature(activation, f, kinks):
    mass = gaussian_mean(lambda x: f(x) ** 2, kinks)
    x = np.linspace(-3, 3, 14)
    assert_allclose(activation(x), [f(v) / math.sqrt(mass) for v in x], atol=1e-9)
    for rho in (-0.8, 0.35):
        assert activation.dual(rho) == pytest.approx(
            correlated_mean(f, rho, kinks) / mass, abs=1e-8
        )
    assert activation.dual(1) == 1


@pytest.mark.parametrize("activation", [case[0] for case in CASES], ids=repr)
def test_derivatives_match_differences(activation):
    rho, x, h = np.linspace(-0.9, 0.9, 8), np.linspace(-2.9, 2.9, 12), 1e-6
    slopes = (activation.dual(rho + h) - activation.dual(rho - h)) / (2 * h)
    assert_allclose(activation.dual_derivative(rho), slopes, atol=1e-7)
    if np.isinf(activation.dual_derivative(1)):
        with pytest.raises(ValueError, match="jump"):
            activation.derivative(x)
    else:
        slopes = (activation(x + h) - activation(x - h)) / (2 * h)
        assert_allclose(activation.derivative(x), slopes, atol=1e-7)


@pytest.mark.parametrize("gain", [0.01, 1, 4, 12])
def test_erf_has_its_closed_form_at_every_gain(gain):
    c = 2 * gain**2 / (1 + 2 * gain**2)
    dual = Activation("erf", gain=gain).dual(RHO)
    assert_allclose(dual, np.arcsin(c * RHO) / np.arcsin(c), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("name", "f"),
    [("relu", lambda x: np.maximum(x, 0)), ("step", lambda x: x > 0), ("abs", np.abs)],
)
def test_own_function_gives_the_named_kernel(name, f):
    own, X = Activation.from_function(f, kinks=[0]), rows(200, 3)
    assert_allclose(own.dual(RHO), Activation(name).dual(RHO), rtol=0, atol=1e-13)
    assert_allclose(ConjugateKernel(3, own)(X), ConjugateKernel(3, name)(X), rtol=0, atol=1e-12)


def test_own_function_trains_the_named_network():
    X, y = task(SkeletonNetRegressor())
    named, own = (
        SkeletonNetRegressor(2, activation, width=16, n_steps=20, random_state=0).fit(X, y)
        for activation in ("tanh", Activation.from_function(np.tanh))
    )
    assert_allclose(own.predict(X), named.predict(X), atol=1e-7)


def test_an_unlisted_kink_is_refused():
    with pytest.raises(ValueError, match="kinks"):
        Activation.from_function(lambda x: np.clip(x, -0.7, 0.7)).dual(0.5)


@pytest.mark.parametrize(
    "activation",
    [
        Activation("tanh", gain=1.5),
        Activation("leaky_relu", slope=0),
        Activation("leaky_relu", slope=1),
        Activation.from_function(hard_tanh, kinks=[1, -1]),
    ],
    ids=repr,
)
def test_an_activation_is_a_value(activation):
    for twin in (eval(repr(activation)), pickle.loads(pickle.dumps(activation))):
        assert twin == activation and hash(twin) == hash(activation)
    assert activation != Activation("relu")
    with pytest.raises(AttributeError):
        activation.gain = 2
