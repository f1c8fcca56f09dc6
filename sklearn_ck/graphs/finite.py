"""The finite, untrained graph network, with standard normal weights W and biases b.

H starts as the embedded nodes, and each layer of width r is

    H ← σ(√(1 − β)·P·H·W + √β·b) / √r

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
from .._base.types import Array
from .batches import Batch, Piece, cut, merge, require_finite
from .collection import Graphs
from .network import GraphNetwork

#: The nodes in a piece, and the pieces in a worker's task.
_NODES, _PIECES = 2048, 32

_NARROWER = "Pass a smaller width."


class Parameters(NamedTuple):
    """W and b of each layer. With labels, the first W is only the row that all of them share."""

    coefs: list[Array]
    intercepts: list[Array]
    #: Draws each label's own row, so that a label that is new after fit has one too.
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
    """Return a row for each graph."""
    width, n_live = len(parameters.intercepts[-1]), 4 * (_NODES + np.diff(graphs.starts).max())
    what = f"Computing {len(graphs):,} x {width:,} features"
    require_memory(8 * width * int(len(graphs) + n_live), what, _NARROWER)
    pieces = list(cut(network, graphs, _NODES))
    tasks = [(pieces[part],) for part in slices(len(pieces), _PIECES)]
    result, done = np.empty((len(graphs), width)), 0
    bar = tqdm(desc="Features", total=len(graphs), unit="graph", disable=not verbose)
    with bar, Workers(n_jobs if len(tasks) > 1 else 1, shared=(network, parameters)) as workers:
        for rows in workers.run(_task, tasks):
            result[done : (done := done + len(rows))] = rows
            bar.update(len(rows))
    return result


def _task(model: tuple[GraphNetwork, Parameters], pieces: list[Piece]) -> Array:
    keep_freed_pages()
    parts: dict[int, Array] = {}

    def work(i: int) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            parts[i] = _forward(*model, merge(model[0], pieces[i]))

    run_in_threads(work, range(len(pieces)))
    return np.vstack([parts[i] for i in range(len(pieces))])


def _forward(network: GraphNetwork, parameters: Parameters, batch: Batch) -> Array:
    architecture, H = network.architecture, batch.inputs
    layers = architecture.wiring.order, batch.maps, parameters.coefs, parameters.intercepts
    for layer, P, W, b in zip(*layers, strict=True):
        beta = architecture.biases[layer]
        HW = H @ W if H.ndim == 2 else _label_rows(network, parameters, H)
        Z = (math.sqrt(1 - beta) * P) @ HW
        Z += math.sqrt(beta) * b
        H = architecture.sigmas[layer](Z)
        H /= math.sqrt(len(b))
    features = batch.readout @ H
    norms = np.linalg.norm(features, axis=1, keepdims=True)
    require_finite(norms[:, 0], batch)
    return features / np.where(norms > 0, norms, 1) if network.normalize else features


def _label_rows(network: GraphNetwork, parameters: Parameters, labels: Array) -> Array:
    """Return H·W for embedded one-hot rows."""
    (own, shared), common = network.one_hot, parameters.coefs[0]
    keys = (blake2b(label.encode(), digest_size=16).digest() for label in labels.tolist())
    rngs = (np.random.default_rng([parameters.seed, int.from_bytes(key, "big")]) for key in keys)
    return own * np.array([rng.standard_normal(common.size) for rng in rngs]) + shared * common
