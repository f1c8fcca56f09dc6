"""The networks beside the default MLPs, on small tables as they come."""

import warnings
from functools import partial

import numpy as np
from harness import command_line, header, mixed_tables, prepared_split, row, seconds
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from sklearn_ck import SkeletonNetClassifier, SkeletonNetRegressor

parser = command_line(__doc__, "the folder of mixed/")
parser.add_argument("--rows", type=int, default=700, help="the most training rows")
parser.add_argument("--splits", type=int, default=2, help="random splits of each table")
args = parser.parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)


def measure(model, X, y, X_test, y_test):
    """Return the score and the time of the fit. Real targets are scaled, for the MLP's sake."""
    if isinstance(model, MLPRegressor):
        y, y_test = ((values - y.mean()) / y.std() for values in (y, y_test))
    time = seconds(partial(model.fit, X, y))
    return model.score(X_test, y_test), time


for kind, network, mlp in (
    ("classification", SkeletonNetClassifier, MLPClassifier),
    ("regression", SkeletonNetRegressor, MLPRegressor),
):
    models = {
        "default": network(),
        "`from_mlp`": network.from_mlp(mlp()),
        "MLP": mlp(),
    }
    header(kind, *models)
    results = []
    for name, frame, y in mixed_tables(args.data, kind, families=["mixed"]):
        table = []
        for seed in range(1 if args.small else args.splits):
            split = prepared_split(frame, y, args.rows, seed)
            table.append(
                [measure(m.set_params(random_state=seed), *split) for m in models.values()]
            )
        results.append(np.mean(table, axis=0))
        row(name, *(f"{score:.3f}" for score in results[-1][:, 0]))
    scores, times = np.transpose(results)
    row("**mean**", *(f"{score:.4f}" for score in scores.mean(axis=1)))
    row("**fits, summed**", *(f"{time:.1f} s" for time in times.sum(axis=1)))
