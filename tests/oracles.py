"""Slow, plain implementations of the mathematics that share no code with the package."""

import math
from itertools import product

import mpmath
import numpy as np
from scipy import integrate

from sklearn_ck import Skeleton

#: σ̂ and σ̂′ in closed form (Cho and Saul 2009; Williams 1997), in mpmath's arithmetic.
DUALS = {
    "relu": (
        lambda r: (mpmath.sqrt(1 - r * r) + (mpmath.pi - mpmath.acos(r)) * r) / mpmath.pi,
        lambda r: 1 - mpmath.acos(r) / mpmath.pi,
    ),
    "erf": (
        lambda r: mpmath.asin(2 * r / 3) / mpmath.asin(mpmath.mpf(2) / 3),
        lambda r: 2 / mpmath.sqrt(9 - 4 * r * r) / mpmath.asin(mpmath.mpf(2) / 3),
    ),
    "sin": (lambda r: mpmath.sinh(r) / mpmath.sinh(1), lambda r: mpmath.cosh(r) / mpmath.sinh(1)),
    "exp": (lambda r: mpmath.exp(r - 1), lambda r: mpmath.exp(r - 1)),
    "step": (lambda r: 1 - mpmath.acos(r) / mpmath.pi, lambda r: 0),
}


def gaussian_mean(f, kinks=()):
    """Return E f(Z) by adaptive quadrature."""
    points = sorted({0.0, *(k for k in kinks if abs(k) < 12)})
    total = integrate.quad(lambda z: f(z) * math.exp(-z * z / 2), -12, 12, points=points, limit=200)
    return total[0] / math.sqrt(2 * math.pi)


def correlated_mean(f, rho, kinks=()):
    """Return E f(X)f(Y) for standard normals with correlation `rho`."""
    s = math.sqrt(1 - rho * rho)

    def given(x):
        return f(x) * gaussian_mean(
            lambda z: f(rho * x + s * z), [(k - rho * x) / s for k in kinks]
        )

    return gaussian_mean(given, kinks)


def embed(u, name):
    squared = sum(v * v for v in u)
    if name == "lift":
        return [v / mpmath.sqrt(1 + squared) for v in [*u, 1]]
    if name == "stereographic":
        squared /= len(u)
        return [v / (1 + squared) for v in [*(2 * v / mpmath.sqrt(len(u)) for v in u), 1 - squared]]
    return [v / mpmath.sqrt(squared) for v in u] + [0] if squared else [*u, 1]


@mpmath.workdps(400)
def kernel_entries(graph, columns, x, y, beta=0.0, embedding="lift"):
    """Return both kernels of one pair, node by node. The graph lists a node after its inputs."""
    kappa, theta, beta = {}, {}, mpmath.mpf(beta)
    for node, block in enumerate(columns):
        a, b = (embed([mpmath.mpf(float(row[j])) for j in block], embedding) for row in (x, y))
        kappa[node], theta[node] = 1 - sum((p - q) ** 2 for p, q in zip(a, b, strict=True)) / 2, 0
    for node, (activation, reads) in graph.items():
        dual, slope = DUALS[activation]
        rho = (1 - beta) * sum(kappa[u] for u in reads) / len(reads) + beta
        rho = max(min(rho, 1), -1)
        kappa[node] = dual(rho)
        theta[node] = slope(rho) * (rho + (1 - beta) * sum(theta[u] for u in reads) / len(reads))
    return float(kappa[node]), float(kappa[node] + theta[node])


def chain(depth, activation):
    return {str(i): (activation, [str(i - 1) if i else 0]) for i in range(depth)}


def random_graph(rng):
    """Return a DAG with skip edges, and the columns of its inputs."""
    n_inputs, graph = int(rng.integers(1, 5)), {}
    nodes = list(range(n_inputs))
    for i in range(rng.integers(0, 6)):
        reads = [nodes[j] for j in rng.permutation(len(nodes))[: rng.integers(1, 4)]]
        graph[f"v{i}"] = (str(rng.choice(["relu", "erf", "sin", "exp"])), reads)
        nodes.append(f"v{i}")
    read = {u for _, reads in graph.values() for u in reads}
    graph["out"] = ("relu", [u for u in nodes if u not in read])
    ends = np.cumsum(rng.integers(1, 4, n_inputs))
    return graph, [block.tolist() for block in np.split(rng.permutation(ends[-1]), ends[:-1])]


def unrolled(grid, convolutions):
    """Return a convolutional skeleton, and the same as a graph, written out window by window."""
    skeleton, graph = Skeleton.grid(*grid), {}
    nodes = {cell: i for i, cell in enumerate(product(*map(range, grid)))}
    for depth, (size, stride, padding) in enumerate(convolutions):
        skeleton, axes = skeleton.conv(size, stride, padding), []
        for n in grid:
            m = (n - size) // stride + 1 if padding == "valid" else math.ceil(n / stride)
            before = max((m - 1) * stride + size - n, 0) // 2
            windows = [[p * stride - before + k for k in range(size)] for p in range(m)]
            axes.append([[c % n if padding == "circular" else c for c in w] for w in windows])
        grid, below, nodes = [len(axis) for axis in axes], nodes, {}
        for position in product(*map(range, grid)):
            cells = product(*(axis[p] for axis, p in zip(axes, position, strict=True)))
            nodes[position] = f"{depth}{position}"
            graph[nodes[position]] = ("relu", [below[cell] for cell in cells if cell in below])
    graph["out"] = ("relu", list(nodes.values()))
    return skeleton.dense(), graph


def row_losses(name, scores, y):
    """Return each row's loss, for class numbers or for a matrix of real targets."""
    scores = scores.reshape(len(y), -1)
    if y.ndim == 1 and scores.shape[1] > 1:
        own, one_hot = scores[np.arange(len(y)), y], np.eye(scores.shape[1])[y]
        if name == "log_loss":
            return np.log(np.exp(scores).sum(axis=1)) - own
        if name == "hinge":
            return (scores + 1 - one_hot).max(axis=1) - own
        y = one_hot
    elif y.ndim == 1:
        y = 2.0 * y[:, None] - 1
    formulas = {
        "log_loss": lambda: np.log1p(np.exp(-y * scores)),
        "hinge": lambda: np.maximum(0, 1 - y * scores),
        "squared_error": lambda: (scores - y) ** 2,
        "absolute_error": lambda: np.abs(scores - y),
    }
    return formulas[name]().sum(axis=1)


def central_differences(f, x, step=1e-6):
    """Return the derivatives of `f` by each entry of the vector `x`, along a new last axis."""
    slopes = [(f(x + move) - f(x - move)) / (2 * step) for move in step * np.eye(len(x))]
    return np.stack(slopes, axis=-1)
