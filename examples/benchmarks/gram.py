"""Time Gram matrices beside rbf_kernel, and beside neural-tangents and scikit-ntk if present."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from os import environ
from tempfile import TemporaryDirectory

import numpy as np
from harness import (
    command_line,
    header,
    in_numpy,
    neural_tangents,
    peak_megabytes,
    race,
    row,
    seconds,
)
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, Skeleton

parser = command_line(__doc__)
parser.add_argument("--neural-tangents", metavar="PYTHON", help="a Python that can import it")
args = parser.parse_args()
n, n_images, rounds = (120, 8, 1) if args.small else (4000, 500, 31)
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(2, n, 32))

#: Prints what the first compiled call of a process takes beyond the second.
FIRST_CALL = """
import numpy, timeit, sklearn_ck
kernel, X = sklearn_ck.ConjugateKernel(), numpy.random.rand(2100, 9)
kernel(X[:500])
print(-numpy.diff(timeit.repeat(lambda: kernel(X), number=1, repeat=2))[0])
"""


def against_rbf(name, kernel, left, right=None):
    call, other = partial(kernel, left, right), left if right is None else right
    peers = partial(rbf_kernel, left, right), lambda: left @ other.T
    ours, plain, rbf, bare = race(call, in_numpy(call), *peers, rounds=rounds)
    memory = peak_megabytes(call) - 8e-6 * len(left) * len(other)
    ratios = (f"{ratio:.2f}" for ratio in (ours / rbf, plain / rbf, ours / bare))
    row(name, f"{1e3 * ours:.1f} ms", *ratios, f"{memory:.0f} MB")


def against(name, kernel, left, right, theirs, their_gram):
    call = partial(kernel, left, right)
    ours, plain = race(call, in_numpy(call), rounds=min(rounds, 3))
    ratios = (f"{theirs / time:.1f}" for time in (ours, plain))
    row(name, f"{ours:.2f} s", *ratios, f"{np.abs(call() - their_gram).max():.0e}")


header("case", "ours", "over `rbf_kernel`", "in NumPy", "over the bare product", "memory")
against_rbf("100 x 100", ConjugateKernel(3), X[:100], Y[:100])
for activation, depth in (("relu", 1), ("relu", 3), ("relu", 10), ("tanh", 10)):
    against_rbf(f"{activation}, depth {depth}", ConjugateKernel(depth, activation), X, Y)
against_rbf("symmetric", ConjugateKernel(3), X)
against_rbf("tangent kernel", NeuralTangentKernel(3), X, Y)
against_rbf("784 features", ConjugateKernel(3), *rng.normal(size=(2, n, 784)))

header("peer and case", "ours", "speed-up", "in NumPy", "largest difference")
if args.neural_tangents:
    convolutions = ConjugateKernel(skeleton=Skeleton.grid(28, 28).conv(3).conv(3, stride=2).dense())
    for name, network, kernel, rows in (
        ("depth 3", "3", ConjugateKernel(3), (X, Y)),
        ("depth 10", "10", ConjugateKernel(10), (X, Y)),
        ("convolutions", "conv", convolutions, rng.normal(size=(2, n_images, 784))),
    ):
        answer = neural_tangents(args.neural_tangents, network, "nngp", *rows)
        against(f"neural-tangents, {name}", kernel, *rows, *answer)
if find_spec("skntk"):
    from skntk import NeuralTangentKernel as PeerKernel

    left, right = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, Y))
    peer, kernel, grams = PeerKernel(depth=3, bias=0), NeuralTangentKernel(3, embedding="none"), []
    theirs = seconds(lambda: grams.append(peer(left, right)))
    # Its kernel is ours, scaled to 1 on the diagonal.
    against("scikit-ntk, depth 3", kernel, left, right, theirs, grams[0] * kernel.diag(left[:1]))

if not args.small:
    header("the first compiled call", "adds")
    with TemporaryDirectory() as cache:
        for name in ("of an installation", "of a later process"):
            variables = environ | {"NUMBA_CACHE_DIR": cache}
            printed = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=variables)
            row(name, f"{float(printed):.1f} s")
