"""The recursion on covariances with nothing left out: all rows and positions in one matrix."""

import functools
import itertools
import math

import numpy as np

from sklearn_ck import Skeleton


def build(grid, layers):
    skeleton = Skeleton.grid(*grid)
    for name, arguments in layers:
        skeleton = getattr(skeleton, name)(**arguments)
    return skeleton


def selections(grid, size, stride, padding):
    """Return the new grid, a 0/1 matrix for each place in the window, and each window's count."""
    size, stride = np.broadcast_to(size, len(grid)), np.broadcast_to(stride, len(grid))
    n = np.array(grid)
    shape = (n - size) // stride + 1 if padding == "valid" else -(-n // stride)
    before = np.maximum((shape - 1) * stride + size - n, 0) // 2
    picks = np.zeros((size.prod(), shape.prod(), n.prod()))
    for (k, place), (i, at) in itertools.product(
        *(enumerate(np.ndindex(*s)) for s in (size, shape))
    ):
        cell = at * stride + place - before
        if padding == "circular" or ((cell >= 0) & (cell < n)).all():
            picks[k, i, np.ravel_multi_index(cell % n, grid)] = 1
    counts = picks.sum(axis=(0, 2)) if padding == "same" else np.full(shape.prod(), size.prod())
    return tuple(shape), picks, counts[:, None]


def relu_moments(Z, s, t):
    angle = np.arccos(np.clip(Z / np.where(s * t > 0, s * t, 1), -1, 1))
    return (s * t * np.sin(angle) + Z * (np.pi - angle)) / np.pi, 1 - angle / np.pi


def by_quadrature(activation):
    z = np.linspace(-11, 11, 441)
    w = np.outer(*[np.exp(-z * z / 2)] * 2)

    @functools.cache
    def one(Z, s, t):
        rho = np.clip(Z / (s * t), -1, 1) if s * t else 0
        u, v = s * z[:, None], t * (rho * z[:, None] + math.sqrt(1 - rho * rho) * z)
        return tuple((w * f(u) * f(v)).sum() / w.sum() for f in (activation, activation.derivative))

    return np.vectorize(lambda Z, s, t: one(Z, min(s, t), max(s, t)))


def kernels(grid, layers, X, beta=0.0, moments=relu_moments, weight_var=None):
    """Return both kernels on raw rows. With `weight_var`, `beta` is the biases' variance."""
    nodes = X.reshape(len(X), math.prod(grid), -1)
    C = np.einsum("apc,bqc->abpq", nodes, nodes) / nodes.shape[2]
    theta, earlier, w = np.zeros_like(C), [], 1 - beta if weight_var is None else weight_var

    def deviations(M):
        d = np.sqrt(np.einsum("aapp->ap", M).clip(0))
        return d[:, None, :, None], d[None, :, None, :]

    for name, given in layers:
        n, bias = C.shape[2], 1
        if name in ("conv", "pool"):
            stride = given.get("stride", 1 if name == "conv" else given["size"])
            grid, picks, counts = selections(
                grid, given["size"], stride, given.get("padding", "valid")
            )
            maps = picks / np.sqrt(counts) if name == "conv" else [picks.sum(axis=0) / counts]
        elif name == "normalize":
            scale = np.multiply(*deviations(C))
            C, theta = (M / np.where(scale > 0, scale, np.inf) for M in (C, theta))
            continue
        else:
            maps = [np.ones((1, n)) / n] if name == "global_pool" else np.eye(n)[:, None] / n**0.5
        if not given.get("shared", True):
            bias = np.eye(math.prod(grid))
        C, theta = (bias * sum(A @ M @ A.T for A in maps) for M in (C, theta))
        if name in ("conv", "dense"):
            Z = w * C + beta * bias
            T = Z + w * theta
            if skip := given.get("skip"):
                gamma, (Z0, T0) = given.get("skip_fraction", 0.5), earlier[-skip]
                Z, T = gamma * Z0 + (1 - gamma) * Z, gamma * T0 + (1 - gamma) * T
            earlier.append((Z, T))
            C, slope = moments(Z, *deviations(Z))
            theta = T * slope
    return C[:, :, 0, 0], (C + theta)[:, :, 0, 0]


def random_layers(rng):
    """Return a grid, and layers and operations on it that end in one node."""
    grid = (
        tuple(rng.integers(3, 8, 2).tolist()) if rng.random() < 0.7 else (int(rng.integers(6, 45)),)
    )
    layers = []

    def attempt(name, **arguments):
        try:
            build(grid, [*layers, (name, arguments)])
        except ValueError:
            return
        layers.append((name, arguments))

    def windows():
        padding = str(rng.choice(["valid", "same", "zeros", "circular"]))
        size, stride = rng.integers(1, 4, len(grid)), rng.choice([1, 1, 1, 2], len(grid))
        return {"size": size.tolist(), "stride": stride.tolist(), "padding": padding}

    for name in rng.choice(["conv", "conv", "skip", "pool", "normalize"], 6):
        if name == "conv":
            attempt("conv", **windows(), shared=bool(rng.random() < 0.8))
        elif name == "skip":
            skip = {"skip": int(rng.integers(1, 3)), "skip_fraction": rng.random()}
            attempt("conv", **windows() | {"stride": 1}, **skip)
        else:
            attempt(str(name), **windows() if name == "pool" else {})
    attempt("conv", size=2, padding="zeros")
    attempt(str(rng.choice(["flatten", "global_pool", "global_pool", "dense"])))
    for name in rng.choice(["dense", "normalize"], rng.integers(3)):
        attempt(str(name))
    return grid, layers
