"""Fit all of Fashion-MNIST by one route, so that the process's peak memory is that route's.

The settings were chosen on 20,000 of the training images.
"""

import resource
import sys
from functools import partial

import numpy as np
from harness import command_line, header, read_fashion, row, seconds
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_ck as ck

parser = command_line(__doc__, "the folder of the four *-ubyte.gz files")
parser.add_argument("--route", choices=["linear", "kernel", "dense"], default="kernel")
args = parser.parse_args()
(X, y), (X_test, y_test) = (read_fashion(args.data, part) for part in ("train", "t10k"))


def pooled(width):
    skeleton = ck.Skeleton.grid(28, 28).conv(5).pool(4).normalize().flatten()
    arguments = {"width": 2 if args.small else width, "embedding": "raw", "random_state": 0}
    return ck.Whitener(), ck.SkeletonFeatures(skeleton=skeleton, **arguments)


if args.route == "dense":
    ridge = ck.ConjugateRidgeClassifier(ck.ConjugateKernel(depth=3), random_state=0)
    model = make_pipeline(StandardScaler(), ridge)
else:
    X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    if args.route == "linear":
        model = make_pipeline(*pooled(192), RidgeClassifier(0.03, copy_X=False))
    else:
        axes = PCA(9 if args.small else 384, svd_solver="covariance_eigh")
        ridge = ck.ConjugateRidgeClassifier(learn_scales=False, random_state=0)
        model = make_pipeline(*pooled(96), axes, ridge)

header("route", "test accuracy", "fit", "predict", "peak memory")
scores = []
times = (
    seconds(partial(model.fit, X, y)),
    seconds(lambda: scores.append(model.score(X_test, y_test))),
)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
    2**30 if sys.platform == "darwin" else 2**20
)
row(args.route, f"{scores[0]:.4f}", *(f"{time:.0f} s" for time in times), f"{peak:.2f} GiB")
