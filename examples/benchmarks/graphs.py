"""Graph kernels on five TUDataset sets: accuracy beside GraKeL if present, then time and memory."""

import gzip
import json
import time
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
from harness import command_line, header, in_numpy, peak_megabytes, row
from scipy import sparse
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_ck import ConjugateKernel, GraphFeatures, GraphKernel, NeuralTangentKernel

SETS = ["mutag", "ptc", "proteins", "imdb_binary", "nci1"]
parser = command_line(__doc__, "the folder that holds graphs/*.json.gz")
parser.add_argument("--only", choices=["accuracy", "width", "time"], help="run one part")
parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="those to score")
parser.add_argument("--seed", type=int, default=0, help="draws the folds of the accuracies")
args = parser.parse_args()
DEPTHS, CS, N_OUTER, N_INNER = (
    ([1], [1], 2, 2) if args.small else ([2, 5, 10], [1, 10, 100, 1000], 10, 3)
)

#: Under so many graphs, the search can afford Du et al.'s greatest depth, and repeats its folds.
FEW, DEEPEST, N_REPEATS = 0 if args.small else 1000, 14, 5


def read(name):
    """Return the graphs and their classes. IMDB's nodes have no labels, and get their degrees."""
    with gzip.open(args.data / "graphs" / f"{name}.json.gz") as file:
        records, graphs = json.load(file), []
    for record in records:
        A, (i, j) = np.zeros([len(record["labels"])] * 2), np.int_(record["edges"]).reshape(-1, 2).T
        A[i, j] = A[j, i] = 1
        graphs.append((A, np.int_(A.sum(axis=1) if name == "imdb_binary" else record["labels"])))
    return graphs, np.array([record["target"] for record in records])


def depths(graphs):
    return DEPTHS + [DEEPEST] * (len(graphs) < FEW)


def tangent_grams(graphs):
    for depth in depths(graphs):
        yield GraphKernel(NeuralTangentKernel(depth), normalize=False).fit_transform(graphs)


def weisfeiler_lehman(graphs, depth):
    from grakel import WeisfeilerLehman

    theirs = [
        [{i: np.flatnonzero(a).tolist() for i, a in enumerate(A)}, dict(enumerate(labels.tolist()))]
        for A, labels in graphs
    ]
    return WeisfeilerLehman(n_iter=depth).fit_transform(theirs)


def nested_accuracy(grams, y):
    """Choose the Gram matrix, its normalisation and C inside each fold. None has seen a class."""
    candidates = []
    for K in grams:
        diagonal = K.diagonal()
        candidates += [K / np.sqrt(np.outer(diagonal, diagonal)), K / diagonal.mean()]

    def folds(n, rows, n_repeats=1):
        splitter = RepeatedStratifiedKFold(n_splits=n, n_repeats=n_repeats, random_state=args.seed)
        return [(rows[train], rows[test]) for train, test in splitter.split(rows, y[rows])]

    def scores(K, Cs, train, test):
        own, across = K[np.ix_(train, train)], K[np.ix_(test, train)]
        models = (SVC(kernel="precomputed", C=C).fit(own, y[train]) for C in Cs)
        return np.array([model.score(across, y[test]) for model in models])

    found = []
    for train, test in folds(N_OUTER, np.arange(len(y))):
        splits = folds(N_INNER, train, N_REPEATS if len(y) < FEW else 1)
        inner = [sum(scores(K, CS, *fold) for fold in splits) for K in candidates]
        K, C = list(product(candidates, CS))[np.argmax(inner)]
        found.append(scores(K, [C], train, test))
    return f"{np.mean(found):.3f} ± {np.std(found, ddof=1) / np.sqrt(N_OUTER):.3f}"


def plain(graphs, depth):
    """The tangent kernel in NumPy: one graph against all later ones at a time, with a sparse P."""
    X = np.concatenate([nodes for _, nodes in graphs])
    X = np.c_[X[:, None] == np.unique(X) if X.ndim == 1 else X, np.ones(len(X))]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    P = sparse.block_diag([sparse.csr_array(A + np.eye(len(A))) for A, _ in graphs], format="csr")
    starts, deviations = np.cumsum([0] + [len(A) for A, _ in graphs]), np.empty((depth, len(X)))
    K = np.zeros((len(graphs), len(graphs)))
    for g in reversed(range(len(graphs))):
        own, later = slice(starts[g], starts[g + 1]), slice(starts[g], None)
        left, right = P[later, later], P[own, own].toarray().T
        C = N = X[later] @ X[own].T
        for s in deviations:
            Z, T = left @ C @ right, left @ N @ right
            s[own] = np.sqrt(Z.diagonal())
            scale = np.outer(s[later], s[own])
            rho = np.clip(Z / scale, -1, 1)
            slope = 1 - np.arccos(rho) / np.pi
            C = scale * np.sqrt(1 - rho * rho) / np.pi + Z * slope
            N = C + T * slope
        K[g, g:] = K[g:, g] = np.add.reduceat(N.sum(axis=1), starts[g:-1] - starts[g])
    return K


def clock(function, *arguments):
    """Return the result, the seconds that passed, and the CPU seconds of all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    return function(*arguments), time.perf_counter() - wall, time.process_time() - cpu


def accuracy():
    header("set", "graphs", "tangent kernel", "Weisfeiler–Lehman")
    for name in args.sets:
        graphs, y = read(name)
        theirs = (weisfeiler_lehman(graphs, depth) for depth in depths(graphs))
        peer = nested_accuracy(theirs, y) if find_spec("grakel") else ""
        row(name, len(y), nested_accuracy(tangent_grams(graphs), y), peer)


def widths():
    (graphs, y), kernel = read("nci1"), ConjugateKernel(3)
    exact = GraphKernel(kernel, normalize=True).fit_transform(graphs[::10])
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 7)))
    folds = StratifiedKFold(N_INNER, shuffle=True, random_state=0)
    header("width", "CPU seconds", "mean error in the kernel", "accuracy on NCI1")
    for width in [4] if args.small else [128, 512, 2048]:
        features = GraphFeatures(kernel, width=width, random_state=0, normalize=True)
        F, _, cpu = clock(features.fit_transform, graphs)
        error = np.abs(F[::10] @ F[::10].T - exact).mean()
        score = cross_val_score(ridge, F, y, cv=folds).mean()
        row(width, f"{cpu:.1f}", f"{error:.4f}", f"{score:.3f}")


def time_and_memory():
    molecules, rng = read("nci1")[0], np.random.default_rng(0)
    gram = GraphKernel(NeuralTangentKernel(3), normalize=False).fit_transform
    gram(molecules[:100])  # Loads the compiled loops.
    cases = {
        "IMDB-BINARY": read("imdb_binary")[0],
        "an eighth of NCI1": molecules[::8],
        "that with random features": [(A, rng.normal(size=(len(A), 8))) for A, _ in molecules[::8]],
    }
    header("CPU seconds", "plain NumPy", "GraphKernel", "speed-up", "without numba", "difference")
    for name, graphs in cases.items():
        (expected, _, slow), (found, _, fast) = clock(plain, graphs, 3), clock(gram, graphs)
        cells = slow, fast, slow / max(fast, 1e-3), clock(in_numpy(partial(gram, graphs)))[2]
        row(name, *(f"{cell:.1f}" for cell in cells), f"{np.abs(found / expected - 1).max():.0e}")

    header("job", "graphs", "seconds", "CPU seconds", "MB beside the result")
    features = GraphFeatures(random_state=0).fit_transform
    jobs = [("GraphKernel", gram, len(molecules), True)]
    jobs += [("GraphFeatures", features, 9 if args.small else n, False) for n in (25_000, 100_000)]
    if find_spec("grakel"):
        jobs += [("Weisfeiler–Lehman", partial(weisfeiler_lehman, depth=3), len(molecules), False)]
    for name, function, n, traced in jobs:
        graphs = [molecules[i % len(molecules)] for i in range(n)]
        result, wall, cpu = clock(function, graphs)
        peak = traced and peak_megabytes(partial(function, graphs)) - result.nbytes / 1e6
        row(name, f"{n:,}", f"{wall:.1f}", f"{cpu:.1f}", f"{peak:.0f}" if traced else "")


for name, part in {"accuracy": accuracy, "width": widths, "time": time_and_memory}.items():
    if args.only in (None, name):
        part()
