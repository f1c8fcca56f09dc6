"""Tables with free text: the Gaussian process beside CatBoost's text features and skrub.

Each cell is the test log loss, or the RMSE over the targets' deviation, and the fit's CPU seconds.
All take the frame as `read_csv` gives it. CatBoost is told which columns are text.
"""

from importlib.util import find_spec

import numpy as np
import peers
from harness import command_line, header, mixed_tables, row
from splits import held_out_loss, split, timed
from threadpoolctl import threadpool_limits

from sklearn_ck import TableEncoder


def catboost(group, X):
    text = list(X.columns[TableEncoder().fit(X).column_kinds_ == "text"])
    calcers = [f"BoW:top_tokens_count={args.tokens}"] + ["NaiveBayes"] * (group != "regression")
    return peers.CatBoost(group, X, threads=1, text_features=text, feature_calcers=calcers)


def skrub(group, X):
    from skrub import tabular_pipeline

    return tabular_pipeline("regressor" if group == "regression" else "classifier")


parser = command_line(__doc__, "the folder of text/")
parser.add_argument("--rows", type=int, default=1500, help="training rows")
parser.add_argument("--tokens", type=int, default=300, help="in CatBoost's bags of words")
args = parser.parse_args()

PEERS = {"CatBoost": catboost, "skrub": skrub}
MODELS = {"Gaussian process": peers.process}
MODELS |= {name: make for name, make in PEERS.items() if find_spec(name.lower()) and not args.small}

header("table", *MODELS)
for kind, group in (("classification", "two classes"), ("regression", "regression")):
    for name, frame, target in mixed_tables(args.data, kind, ["text"]):
        frame = frame.sample(frac=1, random_state=0)
        target = target if group == "regression" else np.unique(target, return_inverse=True)[1]
        X, y, X_test, y_test = split(frame, target[frame.index], args.rows)
        cells = []
        for make in MODELS.values():
            with threadpool_limits(1):
                model, seconds = timed(make(group, X).fit, X, y)
            cells.append(f"{held_out_loss(model, X_test, y_test, group):.3f}, {seconds:.0f} s")
        row(name, *cells)
