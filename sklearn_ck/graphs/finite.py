"""The finite, untrained graph network, with standard normal weights W and biases b.

H starts as the embedded nodes, and each layer of width r is

    H ← σ(√(1 − β)·(P·H·W + Σ over the edge labels ℓ of P_ℓ·H·W_ℓ) + √β·b) / √r

The features are the readout of the last H.
"""

import math
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from .._base.memory import keep_freed_pages, require_memory, slices
from .._base.parallel import Workers
from .._base.threads import run_in_threads
from .._base.types import Array, Matrix
from .batches import Batch, Piece, cut, merge, require_finite
from .collection import Graphs
from .network import GraphNetwork, geometric_mean

#: The nodes in a piece, and the pieces in a worker's task.
_NODES, _PIECES = 2048, 32

_NARROWER = "Pass a smaller width."


class Parameters(NamedTuple):
    """W and b of each layer. With labels, the first W is only the row that all of them share."""

    coefs: list[Array]
    intercepts: list[Array]
    #: Draws each node label's own row and each W_ℓ, so that a label that is new has them too.
    seed: int


def draw_parameters(network: GraphNetwork, labelled: bool, width: int, seed: int) -> Parameters:
    """Return the parameters of a network on labels or on features."""
    fan_ins = [1 if labelled else network.embedding.n_outputs]
    fan_ins += [width] * (len(network.architecture.sigmas) - 1)
    require_memory(8 * width * (sum(fan_ins) + len(fan_ins)), "The network", _NARROWER)
    rng = np.random.default_rng(seed)
    coefs = [rng.standard_normal((fan_in, width)) for fan_in in fan_ins]
    return Parameters(coefs, [rng.standard_normal(width) for _ in fan_ins], seed)


def compute_features(
    network: GraphNetwork, parameters: Parameters, graphs: Graphs, n_jobs: int | None, verbose: bool
) -> Array:
    """Return a row for each graph, before any normalisation."""
    width = _require_room(parameters, graphs, len(graphs))
    pieces = list(cut(network, graphs, _NODES))
    tasks = [(pieces[part],) for part in slices(len(pieces), _PIECES)]
    result, done = np.empty((len(graphs), width)), 0
    bar = tqdm(desc="Features", total=len(graphs), unit="graph", disable=not verbose)
    with bar, Workers(n_jobs if len(tasks) > 1 else 1, shared=(network, parameters)) as workers:
        for rows in workers.run(_task, tasks):
            result[done : (done := done + len(rows))] = rows
            bar.update(len(rows))
    return result


def compute_node_features(network: GraphNetwork, parameters: Parameters, graph: Graphs) -> Array:
    """Return the last H of one graph."""
    n_nodes = int(graph.starts[-1])
    _require_room(parameters, graph, n_nodes)
    (piece,) = cut(network, graph, n_nodes)
    batch = merge(network, piece)
    with np.errstate(over="ignore", invalid="ignore"):
        H = _forward(network, parameters, batch)
        require_finite(np.linalg.norm(H, axis=1).max(keepdims=True), batch)
    return H[batch.values]


def typical_norm(features: Array) -> float:
    """Return the unit of the columns that ``normalize="auto"`` does not normalise."""
    return geometric_mean(_norms(features[:, features.shape[1] // 2 :]))


def normalise(features: Array, normalize: bool | str, unit: float) -> Array:
    """Scale the rows in place. Under "auto", each half of the columns gives one of two kernels."""
    if normalize:
        width = features.shape[1]
        half = width if normalize is True else width // 2
        norms = _norms(features[:, :half])[:, None]
        features[:, :half] /= np.where(norms > 0, norms, 1)
        features[:, :half] *= math.sqrt(half / width)
        features[:, half:] *= math.sqrt(1 - half / width) / unit
    return features


def _norms(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _require_room(parameters: Parameters, graphs: Graphs, n_rows: int) -> int:
    """Return the width, if so many rows of features fit beside a piece's values and one W_ℓ."""
    width, n_live = len(parameters.intercepts[-1]), 4 * (_NODES + np.diff(graphs.starts).max())
    n_live += max(map(len, parameters.coefs)) if graphs.edge_labels.size else 0
    what = f"Computing {n_rows:,} x {width:,} features"
    require_memory(8 * width * int(n_rows + n_live), what, _NARROWER)
    return width


def _task(model: tuple[GraphNetwork, Parameters], pieces: list[Piece]) -> Array:
    keep_freed_pages()
    parts: dict[int, Array] = {}

    def work(i: int) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            batch = merge(model[0], pieces[i])
            parts[i] = batch.readout @ _forward(*model, batch)
            require_finite(_norms(parts[i]), batch)

    run_in_threads(work, range(len(pieces)))
    return np.vstack([parts[i] for i in range(len(pieces))])


def _forward(network: GraphNetwork, parameters: Parameters, batch: Batch) -> Array:
    architecture, H = network.architecture, batch.inputs
    layers = architecture.wiring.order, batch.maps, parameters.coefs, parameters.intercepts
    for layer, P, W, b in zip(*layers, strict=True):
        beta = architecture.biases[layer]
        Z = _product(network, math.sqrt(1 - beta) * P, H, W, [parameters.seed])
        for label, (rows, part) in batch.by_label[layer].items():
            seed = [parameters.seed, 1 + layer, _key(label)]
            own = np.random.default_rng(seed).standard_normal(W.shape)
            Z[rows] += _product(network, part, H, own, seed)
        Z += math.sqrt(beta) * b
        H = architecture.sigmas[layer](Z)
        H /= math.sqrt(len(b))
    return H


def _product(network: GraphNetwork, P: Matrix, H: Matrix, W: Array, seed: list[int]) -> Array:
    """Return P·H·W. If H is a vector of node labels, the `seed` draws their own rows of W."""
    if H.ndim == 2:
        return (P @ H) @ W if P.shape[0] < P.shape[1] else P @ (H @ W)
    (own, shared), read = network.one_hot, np.unique(P.indices)
    rows = np.empty((len(read), W.size))
    for row, label in zip(rows, H[read].tolist(), strict=True):
        np.random.default_rng([*seed, _key(label)]).standard_normal(out=row)
    return P[:, read] @ (own * rows + shared * W)


def _key(label: str) -> int:
    return int.from_bytes(blake2b(label.encode(), digest_size=16).digest(), "big")
