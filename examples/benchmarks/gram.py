"""Time Gram matrices beside rbf_kernel, and beside neural-tangents and scikit-ntk if present."""

import subprocess
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import command_line, header, peak_megabytes, race, row, seconds
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, Skeleton

parser = command_line(__doc__)
parser.add_argument("--neural-tangents", metavar="PYTHON", help="a Python that can import it")
args = parser.parse_args()
n, n_images, rounds = (120, 8, 1) if args.small else (4000, 500, 7)
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(2, n, 32))
images = rng.normal(size=(2, n_images, 784))
convolutions = Skeleton.grid(28, 28).conv(3).conv(3, stride=2).dense()


def memory_beyond_result(kernel, left, right=None):
    result = 8e-6 * len(left) * len(left if right is None else right)
    return f"{peak_megabytes(partial(kernel, left, right)) - result:.0f} MB"


def against_rbf(name, kernel, *rows):
    first = seconds(partial(kernel, *rows))
    ours, theirs = race(partial(kernel, *rows), partial(rbf_kernel, *rows), rounds=rounds)
    times = (f"{1e3 * t:.1f} ms" for t in (first, ours, theirs))
    row(name, *times, f"{ours / theirs:.2f}", memory_beyond_result(kernel, *rows))


def against_neural_tangents(name, kernel, network, left, right):
    with TemporaryDirectory() as folder:
        file, script = (
            Path(folder) / "rows.npz",
            Path(__file__).with_name("neural_tangents_peer.py"),
        )
        np.savez(file, left=left, right=right)
        subprocess.run([args.neural_tangents, script, network, file], check=True)
        with np.load(file) as answer:
            report(name, kernel, left, right, float(answer["seconds"]), answer["gram"])


def report(name, kernel, left, right, theirs, their_gram):
    (ours,) = race(partial(kernel, left, right), rounds=min(rounds, 5))
    difference = np.abs(kernel(left, right) - their_gram).max()
    row(name, f"{ours:.3f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}", f"{difference:.0e}")


header("case", "first call", "ours", "`rbf_kernel`", "ratio", "memory beyond the result")
against_rbf("100 x 100", ConjugateKernel(3), X[:100], Y[:100])
against_rbf(f"1 x {n}", ConjugateKernel(3), X[:1], Y)
for activation in ("relu", "tanh"):
    for depth in (1, 3, 10):
        against_rbf(f"{activation}, depth {depth}", ConjugateKernel(depth, activation), X, Y)
against_rbf("symmetric", ConjugateKernel(3), X)
against_rbf("784 features", ConjugateKernel(3), *rng.normal(size=(2, n, 784)))
against_rbf("tangent kernel", NeuralTangentKernel(3), X, Y)

header("convolutions", "ours", "`rbf_kernel` entries per node and pair", "memory beyond the result")
for kind in (ConjugateKernel, NeuralTangentKernel):
    kernel = kind(skeleton=convolutions)
    ours, theirs = race(partial(kernel, *images), partial(rbf_kernel, X, Y), rounds=min(rounds, 3))
    cost = ours / (n_images**2 * convolutions.n_nodes) / (theirs / n**2)
    row(kind.__name__, f"{ours:.2f} s", f"{cost:.2f}", memory_beyond_result(kernel, *images))

header("peer and case", "ours", "theirs", "speed-up", "largest difference")
if args.neural_tangents:
    for depth in (3, 10):
        name = f"neural-tangents, depth {depth}"
        against_neural_tangents(name, ConjugateKernel(depth), str(depth), X, Y)
    kernel = ConjugateKernel(skeleton=convolutions)
    against_neural_tangents("neural-tangents, convolutions", kernel, "conv", *images)
if find_spec("skntk"):
    from skntk import NeuralTangentKernel as PeerKernel

    left, right = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, Y))
    peer, kernel = PeerKernel(depth=3, bias=0), NeuralTangentKernel(3, embedding="none")
    theirs = min(seconds(partial(peer, left, right)) for _ in range(2))
    # Its kernel is ours, scaled to 1 on the diagonal.
    their_gram = peer(left, right) * kernel.diag(left[:1])
    report("scikit-ntk, depth 3", kernel, left, right, theirs, their_gram)
