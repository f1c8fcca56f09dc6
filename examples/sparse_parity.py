"""Where the theorem's regime ends: a parity of 3 bits in 40, which needs learned features.

The wider the paper's network, the longer it stays with its kernel. A narrow one leaves in the end.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.exceptions import ConvergenceWarning

from sklearn_ck import ConjugateKernel, ConjugateRidgeClassifier, SkeletonNetClassifier

args = arguments(__file__, __doc__)
n, epochs = (60, 2) if args.small else (3000, 20)
X = np.random.default_rng(0).choice([-1.0, 1.0], (2 * n, 40))
y = X[:, :3].prod(axis=1)
warnings.simplefilter("ignore", ConvergenceWarning)  # Every network gets the same epochs.

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
kernel_score = ConjugateRidgeClassifier(ConjugateKernel()).fit(X[:n], y[:n]).score(X[n:], y[n:])
left.axhline(kernel_score, color="grey", linestyle="--", label="ridge with the conjugate kernel")
print(f"The conjugate kernel: {kernel_score:.2f}")
for parametrization in ("paper", "mean_field"):
    network = SkeletonNetClassifier(width=512, parametrization=parametrization, random_state=0)
    network.set_params(schedule="constant", max_iter=epochs, n_iter_no_change=epochs)
    network.fit(X[:n], y[:n], X_val=X[n:], y_val=y[n:])
    label = f'parametrization="{parametrization}"'
    left.plot(1 + np.arange(epochs), network.validation_scores_, label=label)
    right.plot(1 + np.arange(40), np.sqrt(np.mean(network.coefs_[0][:40] ** 2, axis=1)), "o")
    print(f"{label}: {network.validation_scores_[-1]:.2f}")
left.set(xlabel="epoch", ylabel="test accuracy", title="The product of bits 1, 2 and 3")
right.set(xlabel="bit", ylabel="root mean square", title="The first layer's weights, trained")
figure.legend(loc="outside lower center", ncols=3)
save(figure, args)
