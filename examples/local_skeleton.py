"""Where the target is a sum of local terms, a local skeleton wins, as kernel and as network."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import ConjugateRidge, Skeleton, SkeletonNetRegressor

args = arguments(__file__, __doc__)
sizes = [20, 40] if args.small else [125, 250, 500, 1000]
X = np.random.default_rng(0).choice([-1.0, 1.0], size=(2 * sizes[-1], 48))
y = (X[:, 1:] * X[:, :-1]).sum(axis=1)  # The energy of a chain of spins.
X_test, y_test = X[sizes[-1] :], y[sizes[-1] :]

figure, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
skeletons = {
    "local": Skeleton.grid(48).conv(2, shared=False).dense(),
    "fully connected": Skeleton.grid(48).dense().dense(),
}
for name, skeleton in skeletons.items():
    network = SkeletonNetRegressor(skeleton=skeleton, embedding="none", width=64, random_state=0)
    network.set_params(n_steps=10 if args.small else 1500)
    for ax, model in zip(axes, (ConjugateRidge(network.conjugate_kernel()), network), strict=True):
        scores = [model.fit(X[:n], y[:n]).score(X_test, y_test) for n in sizes]
        ax.plot(sizes, scores, "o-", label=name)
        ax.set(xlabel="training rows", title=type(model).__name__)
        print(f"{name}, {type(model).__name__}: R² {np.round(scores, 2)}")
axes[0].set_ylabel("R² on new rows")
axes[0].legend()
save(figure, args)
