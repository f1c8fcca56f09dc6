"""Trees with two marked nodes: a graph kernel tells how far apart they are if it is deep enough."""

import numpy as np
from common import arguments, save
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_ck import GraphFeatures, GraphKernel

args = arguments(__file__, __doc__)
rng = np.random.default_rng(0)
n_train, n_test, depths = (10, 4, [1, 2]) if args.small else (400, 300, [1, 2, 3, 4, 5])


def marked_tree(distance):
    """Return points in the plane, and the tree that joins them, with marks so many edges apart."""
    while True:
        points = rng.random((rng.integers(10, 17), 2))
        tree = minimum_spanning_tree(cdist(points, points)).toarray() > 0
        pairs = np.argwhere(shortest_path(tree, directed=False) == distance)
        if len(pairs):
            return points, (tree | tree.T, np.isin(range(len(points)), rng.choice(pairs)))


y = np.resize([3, 6], n_train + n_test)
places, graphs = zip(*map(marked_tree, y), strict=True)
models = {
    "GraphKernel and SVC": make_pipeline(GraphKernel(), SVC(kernel="precomputed", C=1e4)),
    "GraphFeatures and ridge": make_pipeline(
        GraphFeatures(random_state=0), StandardScaler(), RidgeClassifierCV()
    ),
}

figure, axes = pyplot.subplot_mosaic("ac;bc", figsize=(9, 4), layout="constrained")
for key, points, (A, marked), distance in zip("ab", places, graphs, y, strict=False):
    axes[key].add_collection(LineCollection(points[np.argwhere(A)], colors="gray", zorder=0))
    axes[key].scatter(*points.T, c=np.where(marked, "tab:red", "lightgray"))
    axes[key].set(xticks=[], yticks=[], title=f"Marks {distance} edges apart")
for name, model in models.items():
    scores = []
    for depth in depths:
        model[0].set_params(kernel__depth=depth)
        model.fit(graphs[:n_train], y[:n_train])
        scores.append(model.score(graphs[n_train:], y[n_train:]))
    axes["c"].plot(depths, scores, "o-", label=name)
axes["c"].set(xlabel="depth", xticks=depths, ylabel="test accuracy")
axes["c"].legend()
save(figure, args)
