"""The default network beside the default MLP, on ten topics of real text as tf-idf."""

import warnings
from functools import partial

import numpy as np
from harness import command_line, header, row, seconds
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier

from sklearn_ck import ConjugateRidgeClassifier, SkeletonNetClassifier

TOPICS = "art computers law linux literature men-women politics science songs-poems work"

args = command_line(__doc__, "the folder of Debian's fortunes, with a file per topic").parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)
sayings = [
    (saying, topic)
    for topic in TOPICS.split()
    for saying in (args.data / topic).read_text(errors="replace").split("\n%\n")
    if saying.strip()
]
texts, y = np.random.default_rng(0).permutation(np.array(sayings, dtype=object)).T
n = min(3000, len(y) * 2 // 3)
vectoriser = TfidfVectorizer(min_df=2, sublinear_tf=True)
X, X_test = vectoriser.fit_transform(texts[:n]), vectoriser.transform(texts[n:])

header(f"{n:,} rows of {X.shape[1]:,} words", "accuracy", "fit")
for name, model in {
    "the default network": SkeletonNetClassifier(),
    '`parametrization="paper"`': SkeletonNetClassifier(parametrization="paper"),
    "`from_mlp(MLPClassifier())`": SkeletonNetClassifier.from_mlp(MLPClassifier()),
    "`MLPClassifier`": MLPClassifier(),
    "`ConjugateRidgeClassifier`": ConjugateRidgeClassifier(),
}.items():
    time = seconds(partial(model.set_params(random_state=0).fit, X, y[:n]))
    row(name, f"{model.score(X_test, y[n:]):.3f}", f"{time:.1f} s")
