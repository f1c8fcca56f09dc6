"""Theorem 3: from a random prediction layer, SGD learns data that the kernel separates."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.preprocessing import normalize

from sklearn_ck import KernelPerceptron, SkeletonNetClassifier, theory

args = arguments(__file__, __doc__)
n_rounds, n_test = (3, 100) if args.small else (11, 5000)
rng = np.random.default_rng(0)


def draw(n):
    """Return points on a sphere in three classes with curved borders, and none near a border."""
    X = normalize(rng.normal(size=(10 * n, 5)))
    scores = X[:, :3] + 2 * X[:, [3]] * X[:, [4]] * X[:, [1, 2, 0]]
    clear = np.diff(np.sort(scores))[:, -1] > 0.15
    return X[clear][:n], scores[clear][:n].argmax(axis=1)


X_test, y_test = draw(n_test)
settings = {"embedding": "none", "zero_prediction_layer": False, "learning_rate": 0.5}
figure, ax = plt.subplots(layout="constrained")
for width in (8, 32, 256):
    network = SkeletonNetClassifier(2, "tanh", width=width, batch_size=8, **settings)
    network.set_params(random_state=0)
    steps, errors = [], []
    for doubling in range(n_rounds):
        network.partial_fit(*draw(8 * 2**doubling), classes=[0, 1, 2])
        steps.append(network.n_steps_)
        errors.append(theory.margin_loss(y_test, network.decision_function(X_test), margin=0))
    ax.semilogx(steps, errors, "o-", label=f"width {width}")
    print(f"width {width}: 0-1 loss {errors[0]:.3f} at first, and {errors[-1]:.4f} at last")

perceptron = KernelPerceptron(network.conjugate_kernel()).fit(X_test, y_test)
print(f"The kernel separates the test rows with margin 1 at norm {perceptron.rkhs_norm_:.1f}.")
ax.set(xlabel="steps on fresh batches", ylabel="0-1 loss on new rows")
ax.set_title("A random prediction layer on separable data")
ax.legend()
save(figure, args)
