"""What a release promises: its public signatures, and pickles that every later one must open.

``python -m tests.released`` records both. It adds to the record, and never rewrites it.
"""

import datetime
import inspect
import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np

import sklearn_ck as ck
from sklearn_ck._stored.formats import FORMAT

from .helpers import ESTIMATORS, KERNELS, NETWORKS, SKIPS, outputs, task

DATA = Path(__file__).parent / "data"
SIGNATURES = DATA / "signatures.json"


def signatures():
    """Return the parameters of each public callable, and None for each property."""
    result = {}
    for module, prefix in ((ck, ""), (ck.theory, "theory.")):
        for name in set(module.__all__) - {"theory"}:
            value = getattr(module, name)
            result[prefix + name] = _parameters(value)
            ours = [
                c for c in getattr(value, "__mro__", ()) if c.__module__.startswith("sklearn_ck")
            ]
            for member in {member for c in ours for member in vars(c)}:
                if member == "__call__" or not member.startswith(("_", "set_")):
                    result[f"{prefix}{name}.{member}"] = _parameters(getattr(value, member))
    return result


def _parameters(value):
    if not callable(value):
        return None
    parameters = inspect.signature(value).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))


def behaviour(thing, X):
    """Return numbers that tell whether a stored object is whole."""
    if isinstance(thing, ck.Comparison):
        return thing.results["mean_test_loss"]
    if callable(thing):
        return np.dstack(thing(X, eval_gradient=True))
    if getattr(thing, "loss", None) == "poisson":
        return np.c_[thing.predict(X), thing.predict_interval(X), thing.explain(X)]
    if isinstance(thing, ck.ConjugateRidge | ck.ConjugateGPRegressor):
        return np.c_[thing.predict(X, return_std=True)]
    if hasattr(thing, "representation"):
        return np.c_[outputs(thing, X), thing.representation(X, at="init")]
    return outputs(thing, X)


def specimens():
    """Yield a name, a kernel or fitted estimator, and its rows and targets."""
    convolutions = ck.Skeleton.grid(3, 2).conv(2, padding="same").conv(2, shared=False).dense()
    activations = [
        ck.Activation("leaky_relu", slope=0.2),
        "erf",
        ck.Activation.from_function(np.tanh),
    ]
    for kind in [*KERNELS, *ESTIMATORS]:
        X, y = task(kind() if kind in ESTIMATORS else ck.ConjugateRidge(), n=9, d=6)
        if kind in KERNELS:
            model = kind(skeleton=SKIPS, activation=activations, bias_fraction=0.1)
        elif kind is ck.SkeletonFeatures:
            model = kind(width=3, random_state=0).fit(X)
        elif kind in NETWORKS:
            model = kind(
                skeleton=convolutions, width=2, bias_fraction=0.1, n_steps=5, random_state=0
            )
            model.fit(X, y)
        else:
            model = kind().fit(X, y)
        yield kind.__name__, model, X, y
    yield from _later_specimens(X, y)
    yield from _table_specimens()
    yield from _format_3_specimens()
    network = ck.SkeletonNetRegressor(n_steps=5, random_state=0)
    yield "Comparison", ck.compare(network, X, y, widths=[2], norm_bounds=[1], cv=2), X, y


def _later_specimens(X, y):
    """Yield the kinds of state that format 1 did not have."""
    residual = ck.Skeleton.grid(3, 2).conv(2, padding="zeros").conv(1, skip=1, skip_fraction=0.3)
    pooled = {"skeleton": residual.pool(2, 1).normalize().flatten(), "embedding": "raw"}
    network = partial(ck.SkeletonNetClassifier, width=3, n_steps=5, random_state=0)
    yield "pooled_kernel", ck.NeuralTangentKernel(**pooled), X, y
    for name, model in {
        "pooled_features": ck.SkeletonFeatures(**pooled, width=2, random_state=0),
        "pooled_adam": network(**pooled, solver="adam"),
        "momentum": network(momentum=0.5, parametrization="mean_field"),
        "infinite_width": network(width=np.inf, momentum=0.5),
        "learned_scales": ck.ConjugateRidgeClassifier(learn_scales=True, random_state=0),
    }.items():
        yield name, model.fit(X, y), X, y
    graphs = [(np.eye(n, k=1), list("abca"[:n])) for n in (1, 3, 4)]
    for model in (
        ck.GraphKernel(ck.NeuralTangentKernel(), normalize=True),
        ck.GraphFeatures(width=3, random_state=0, normalize=True),
    ):
        yield type(model).__name__, model.fit(graphs), graphs, None
    sizes = {"widths": [2, np.inf], "norm_bounds": [1], "cv": 2}
    yield "curves", ck.compare(network(), X, y, **sizes), X, y


def _table_specimens():
    """Yield the classes that take raw tables, on numbers, text and dates with gaps."""
    numbers, y = task(ck.ConjugateRidge(), n=18, d=2)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(9 * i) for i in range(len(y))]
    X = np.column_stack([numbers, np.array(["red", "blue", None] * 6), days])
    X[0, 0], X[1, 3] = np.nan, None
    for name, model, targets in [
        ("TableEncoder", ck.TableEncoder(), y),
        ("ConjugateGPRegressor", ck.ConjugateGPRegressor(solver="exact"), y),
        ("ConjugateGPClassifier", ck.ConjugateGPClassifier(solver="exact"), y > 0),
        ("counts", ck.ConjugateGPRegressor(loss="poisson"), np.round(9 * y**2)),
    ]:
        yield name, model.fit(X, targets), X, targets
    X, y = task(ck.ConjugateRidge(), n=80, d=2)
    local = ck.ConjugateGPClassifier(solver="local", memory_budget=1)
    yield "two_classes_in_blocks", local.fit(X, y > 0), X, y > 0


def _format_3_specimens():
    """Yield the kinds of state that format 2 did not have."""
    X, y = task(ck.ConjugateRidge(), n=60, d=2)
    yield "ridge_for_new_subjects", ck.ConjugateRidgeClassifier().fit(X, y > 0), X, y > 0
    gram = ck.NeuralTangentKernel(embedding="raw")(X)
    yield "precomputed", ck.ConjugateRidgeClassifier("precomputed").fit(gram, y > 0), gram, y > 0
    bonds = [np.eye(n, k=1, dtype=int) * np.arange(n) for n in (2, 3, 4)]
    graphs = [(labels > 0, list("abca"[: len(labels)]), labels) for labels in bonds]
    yield "edge_labels", ck.GraphKernel().fit(graphs), graphs, None
    yield "edge_features", ck.GraphFeatures(width=4, random_state=0).fit(graphs), graphs, None
    cells = [
        [
            f"${i * 37 % 50}.50",
            f"{13 + i % 15}.03.2021",
            f"{i % 9}:05",
            f"a {word} day of {i} hours",
        ]
        for i, word in enumerate(["good", "poor", "fine"] * 10)
    ]
    yield "text", ck.ConjugateGPRegressor().fit(cells, y[:30]), cells, y[:30]


def record():
    pinned = json.loads(SIGNATURES.read_text()) if SIGNATURES.exists() else {}
    SIGNATURES.write_text(json.dumps(signatures() | pinned, indent=1, sort_keys=True) + "\n")
    folder = DATA / "pickles" / f"format_{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, thing, X, y in specimens():
        if not (path := folder / f"{name}.pkl").exists():
            path.write_bytes(pickle.dumps((thing, X, y, behaviour(thing, X)), protocol=4))


if __name__ == "__main__":
    record()
