"""ESOL's solubilities and Cora's nodes, beside the Weisfeiler–Lehman kernel."""

import gzip
import json
from collections import Counter

import numpy as np
from harness import command_line, header, row
from scipy import sparse
from scipy.stats import gmean
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from sklearn_ck import (
    ConjugateKernel,
    ConjugateRidge,
    ConjugateRidgeClassifier,
    GraphKernel,
    NeuralTangentKernel,
)

args = command_line(__doc__, "the folder that holds graphs/*.json.gz").parse_args()


def read(name):
    with gzip.open(args.data / "graphs" / f"{name}.json.gz") as file:
        return json.load(file)


def symmetric(n, edges, values):
    i, j = np.int_(edges).reshape(-1, 2).T
    return sparse.csr_array((np.r_[values, values], (np.r_[i, j], np.r_[j, i])), shape=(n, n))


def colours(A, labels, edge_labels, n_iterations):
    """Return each node's Weisfeiler–Lehman colours: its label, then what it sees further out."""
    rounds = [list(map(repr, labels))]
    for _ in range(n_iterations):
        seen = [[] for _ in labels]
        for i, j in zip(*A.nonzero(), strict=True):
            seen[i].append((0 if edge_labels is None else edge_labels[i, j], rounds[-1][j]))
        rounds.append([repr((own, sorted(s))) for own, s in zip(rounds[-1], seen, strict=True)])
    return list(zip(*rounds, strict=True))


def weisfeiler_lehman(graphs, n_iterations):
    """Return the subtree kernel of Shervashidze et al. 2011: products of the colours' counts."""
    counts = [Counter(c for node in colours(*g, n_iterations) for c in node) for g in graphs]
    features = DictVectorizer().fit_transform(counts)
    return (features @ features.T).toarray()


def both_normalisations(K):
    """Return what normalize="auto" makes of a kernel."""
    return (K / np.sqrt(np.outer(K.diagonal(), K.diagonal())) + K / gmean(K.diagonal())) / 2


def esol():
    records = read("esol")
    y = np.array([record["target"] for record in records])
    bonds = sorted({bond for record in records for bond in record["edge_labels"]})
    triples = []
    for record in records:
        codes = [1 + bonds.index(bond) for bond in record["edge_labels"]]
        E = symmetric(len(record["labels"]), record["edges"], codes).toarray()
        triples.append((1.0 * (E > 0), record["labels"], E))
    without = [(A, atoms, None) for A, atoms, _ in triples]
    descriptors = scale([list(record["columns"].values()) for record in records])
    on_descriptors = ConjugateKernel(length_scale=descriptors.shape[1] ** 0.5)(descriptors)

    def rmse(K):
        errors = []
        for train, test in KFold(5, shuffle=True, random_state=0).split(y):
            model = ConjugateRidge("precomputed").fit(K[np.ix_(train, train)], y[train])
            errors.append(np.sqrt(np.mean((model.predict(K[np.ix_(test, train)]) - y[test]) ** 2)))
        return f"{np.mean(errors):.3f}"

    def report(name, K):
        row(name, rmse(K), rmse(K / np.median(K.diagonal()) + on_descriptors))

    header("ESOL, RMSE", "the graph alone", "with the descriptors")
    report("normalize=True, no bond types", GraphKernel(normalize=True).fit_transform(without))
    report("no bond types", GraphKernel().fit_transform(without))
    report("GraphKernel()", GraphKernel().fit_transform(triples))
    report("tangent kernel", GraphKernel(NeuralTangentKernel()).fit_transform(triples))
    for n_iterations in (1, 2, 3):
        K = weisfeiler_lehman(triples, n_iterations)
        report(f"Weisfeiler–Lehman, depth {n_iterations}", both_normalisations(K))


def cora():
    data = read("cora")
    y, train, test = (np.array(data[key]) for key in ("target", "train", "test"))
    A = symmetric(len(y), data["edges"], np.ones(len(data["edges"])))
    words = DictVectorizer().fit_transform([dict.fromkeys(each, 1) for each in data["words"]])

    def report(name, K):
        model = ConjugateRidgeClassifier("precomputed").fit(K[np.ix_(train, train)], y[train])
        row(name, f"{model.score(K[np.ix_(test, train)], y[test]):.3f}")

    header("Cora", "accuracy")
    report("the words alone", ConjugateKernel()(words))
    for name, kernel in {"conjugate": ConjugateKernel(), "tangent": NeuralTangentKernel()}.items():
        K = GraphKernel(kernel, aggregation="symmetric").node_kernel((A, words))
        report(f"{name} node_kernel", K)
    # No two papers have the same words, so colours would all differ. This is the continuous form.
    P = (A + sparse.identity(len(y))).multiply(1 / (A.sum(axis=1)[:, None] + 1)).tocsr()
    rounds = sparse.hstack([words, P @ words, P @ (P @ words)]).toarray()
    report("Weisfeiler–Lehman, by averaged words", rounds @ rounds.T)


esol()
cora()
