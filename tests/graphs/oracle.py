"""The graph kernels with nothing left out: all nodes in one matrix, in extended precision."""

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import gmean

PI = np.arccos(np.longdouble(-1))


def random_graphs(rng, n=6, nodes="features", weighted=True, largest=8):
    """Return directed graphs with self-loops and isolated nodes, or else simple ones."""
    graphs = []
    for size in rng.integers(1, largest + 1, n):
        A = 1.0 * (rng.random((size, size)) < 0.35)
        A = A * rng.uniform(0.2, 2, A.shape) if weighted else np.triu(A, 1) + np.triu(A, 1).T
        kinds = {"features": rng.normal(size=(size, 3)), "labels": rng.integers(3, size=size)}
        graphs.append((A, kinds.get(nodes)))
    return graphs


def relu_moments(Z, s, t):
    rho = np.clip(Z / (s * t), -1, 1)
    angle = np.arccos(np.where(rho > 1 - 1e-16, 1, rho))  # Equal nodes, but for rounding.
    return (s * t * np.sin(angle) + Z * (PI - angle)) / PI, 1 - angle / PI


def gram(
    graphs,
    biases=(0, 0),
    tangent=False,
    aggregation="sum",
    readout="sum",
    normalize="auto",
    embedding="lift",
    moments=relu_moments,
    n_fitted=None,
):
    """A `readout` of None gives the kernel among all nodes."""
    edge_labels = block_diag(*(g[2] + 1 if len(g) == 3 else 0 * g[0] for g in graphs))
    graphs = [graph[:2] for graph in graphs]
    X = np.concatenate([np.zeros(len(A)) if nodes is None else nodes for A, nodes in graphs])
    X = (X[:, None] == np.unique(X) if X.ndim == 1 else X).astype(np.longdouble)
    if embedding == "lift":
        X = np.c_[X, np.ones(len(X))]
    X /= np.sqrt(X.shape[1] if embedding == "raw" else (X * X).sum(axis=1, keepdims=True))
    P = block_diag(*(A for A, _ in graphs)).astype(np.longdouble) + np.eye(len(X))
    D = P.sum(axis=1)
    divisors = {"sum": 1, "mean": D[:, None], "symmetric": np.sqrt(abs(np.outer(D, D)))}
    parts = [(P - np.eye(len(X))) * (edge_labels == e) for e in np.unique(edge_labels) if e]
    parts = [part / divisors[aggregation] for part in (P, *parts)]
    C, theta = X @ X.T, np.zeros_like(P)
    for beta in biases:
        Z = (1 - np.longdouble(beta)) * sum(P @ C @ P.T for P in parts) + beta
        T, s = Z + (1 - beta) * sum(P @ theta @ P.T for P in parts), np.sqrt(Z.diagonal())
        C, slope = moments(Z, s[:, None], s)
        theta = T * slope
    if readout is None:
        return (C + tangent * theta).astype(float)
    R = block_diag(*(np.ones(len(A)) / (len(A) if readout == "mean" else 1) for A, _ in graphs))
    K = (R @ (C + tangent * theta) @ R.T).astype(float)
    normalised = K / np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    mean = (normalised + K / gmean(K.diagonal()[:n_fitted])) / 2
    return {True: normalised, False: K, "auto": mean}[normalize]
