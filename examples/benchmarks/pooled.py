"""Time exact pooled kernels on 32 x 32 x 3 images, beside neural-tangents if present."""

from functools import partial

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

from sklearn_ck import ConjugateKernel, NeuralTangentKernel, Skeleton

parser = command_line(__doc__)
parser.add_argument("--neural-tangents", metavar="PYTHON", help="a Python that can import it")
args = parser.parse_args()
side, n, rounds = (4, 2, 1) if args.small else (32, 12, 3)
X, Y = np.random.default_rng(0).normal(size=(2, n, 3 * side**2))
conv = partial(Skeleton.conv, size=3, padding="zeros")
two = conv(conv(Skeleton.grid(side, side)))
NETWORKS = {
    ("three layers", "pooled"): conv(two).global_pool(),
    ("Myrtle-5", "myrtle"): conv(conv(two.pool(2)).pool(2)).global_pool(),
}

header("kernel", "a pair", "speed-up", "in NumPy", "largest difference", "memory")
for (name, network), skeleton in NETWORKS.items():
    for kind, theirs in ((ConjugateKernel, "nngp"), (NeuralTangentKernel, "ntk")):
        kernel = kind(skeleton=skeleton, embedding="raw")
        (ours,), cells = race(partial(kernel, X, Y), rounds=rounds), ["", "", ""]
        plain = in_numpy(partial(kernel, X[:6], Y))
        if args.neural_tangents:  # It holds all pairs of positions, and is fastest on a few rows.
            time, gram = neural_tangents(args.neural_tangents, network, theirs, X[:4], Y[:4])
            times = ours / n**2, seconds(plain) / (6 * n)
            difference = np.abs(kernel(X[:4], Y[:4]) - gram).max()
            cells = [*(f"{time / gram.size / t:.1f}" for t in times), f"{difference:.0e}"]
        memory = peak_megabytes(partial(kernel, X[:6], Y))
        row(f"{name}, {theirs}", f"{1e3 * ours / n**2:.0f} ms", *cells, f"{memory:.0f} MB")
