"""Tables with several rows for each subject: the loss on new subjects and on known ones."""

import numpy as np
from harness import command_line, header, mixed_tables, row
from peers import HAS_CATBOOST, CatBoost, process
from splits import held_out_loss

parser = command_line(__doc__, "the folder of grouped/")
parser.add_argument("--rows", type=int, default=3000, help="at most so many training rows")
args = parser.parse_args()
peers = {"CatBoost": CatBoost} if HAS_CATBOOST and not args.small else {}

header("table", "rows", "subjects", "test on", "with groups", "without", *peers)
for kind in ("classification", "regression"):
    for name, X, y in mixed_tables(args.data, kind, ("grouped",)):
        subjects, rng = X.pop("group").to_numpy(), np.random.default_rng(0)
        classes = "two classes" if len(set(y)) == 2 else "more classes"
        task = kind if kind == "regression" else classes
        # Up to 70% of the subjects are known, and a fifth of their rows come later.
        everyone = rng.permutation(np.unique(subjects))
        n_known = int(len(everyone) * min(0.7, args.rows / 0.8 / len(y)))
        known, later = np.isin(subjects, everyone[:n_known]), rng.random(len(y)) < 0.2
        train = known & ~later
        models = [
            process(task, X).fit(X[train], y[train], groups=subjects[train]),
            *(make(task, X).fit(X[train], y[train]) for make in (process, *peers.values())),
        ]
        for part, test in (("new subjects", ~known), ("known ones", known & later)):
            losses = [f"{held_out_loss(model, X[test], y[test], task):.3f}" for model in models]
            row(name, train.sum(), n_known, part, *losses)
