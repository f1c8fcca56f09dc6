"""How many samples a target needs: the prediction, kernel ridge, and a finite network.

The easy target lies along the kernel's first eigenvectors, and the hard one along later ones. The
prediction fits no model: it comes from one eigendecomposition.
"""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.kernel_ridge import KernelRidge

from sklearn_ck import SkeletonNetRegressor, theory

args = arguments(__file__, __doc__)
sizes, repeats = (np.array([10, 20]), 1) if args.small else (25 * 2 ** np.arange(7), 3)
rng, alpha, noise = np.random.default_rng(0), 0.03, 0.1
targets = {
    "Easy target: x₁": lambda X: X[:, 0],
    "Hard target: x₁·x₂ + x₃·x₄": lambda X: (X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3]) / 2**0.5,
}
network = SkeletonNetRegressor(depth=1, width=1024, random_state=0)
kernel = network.conjugate_kernel()


def draw(target, n):
    """Return samples of ten features, and noisy targets with a variance of about 1."""
    X = rng.uniform(-(3**0.5), 3**0.5, size=(n, 10)).astype(np.float32)
    return X, target(X) + noise * rng.normal(size=n)


def errors(target, n):
    """Return the test errors of kernel ridge and of the network, on the same fresh samples."""
    (X, y), (X_test, y_test) = draw(target, n), draw(target, 500)
    ridge = KernelRidge(alpha, kernel=kernel).fit(X, y)
    # The same penalty as the ridge's, and the same number of steps at every size.
    network.set_params(norm_penalty=alpha / n, n_steps=2 if args.small else 4000).fit(X, y)
    return [np.mean((model.predict(X_test) - y_test) ** 2) for model in (ridge, network)]


figure, axes = plt.subplots(2, 2, figsize=(10, 7.5), sharey="row", layout="constrained")
for (title, target), (top, bottom) in zip(targets.items(), axes.T, strict=True):
    X, y = draw(target, sizes[-1])
    theory.spectrum(kernel, X, y).plot(top).set_title(title)
    predicted = theory.learning_curve(kernel, X, y, sizes, alpha=alpha)
    measured = np.mean([[errors(target, n) for n in sizes] for _ in range(repeats)], axis=0)
    print(title, "- predicted over measured:", (predicted / measured[:, 0]).round(2))
    bottom.loglog(sizes, predicted, color="#0072B2", label="predicted for kernel ridge")
    bottom.plot(sizes, measured[:, 0], "o", color="#0072B2", label="kernel ridge, measured")
    bottom.plot(sizes, measured[:, 1], "s--", color="#D55E00", label="network of width 1,024")
    bottom.axhline(noise**2, color="grey", linestyle=":", label="noise")
    bottom.set(xlabel="training samples", ylabel="mean squared test error")
    bottom.grid(alpha=0.25)
axes[0, 0].set_ylim(1e-6, 2)
axes[1, 0].legend(fontsize="small")
save(figure, args)
