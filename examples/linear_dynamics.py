"""An ensemble of wide networks, inside the band that the tangent kernel predicts.

After Lee et al. 2019, "Wide Neural Networks of Any Depth Evolve as Linear Models Under Gradient
Descent".
"""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import NeuralTangentKernel, SkeletonNetRegressor, theory

args = arguments(__file__, __doc__)
width, n_networks, steps = (16, 2, [1, 2, 3]) if args.small else (512, 20, [2, 16, 256])
X, line = np.array([[-2.5], [-1.2], [-0.3], [0.4], [1.0], [2.0]]), np.linspace(-4, 4, 101)[:, None]
y, rate, architecture = np.sin(2 * X[:, 0]), 0.2, {"depth": 2, "activation": "erf"}

kernel = NeuralTangentKernel(**architecture)
band = theory.dynamics(kernel, X, y, line, learning_rate=rate, steps=steps, random_start=True)

outputs = np.empty((n_networks, *band.mean.shape))
for seed in range(n_networks):
    network = SkeletonNetRegressor(**architecture, width=width, parametrization="tangent")
    network.set_params(zero_prediction_layer=False, normalize_y=False, learning_rate=rate)
    for i, more in enumerate(np.diff(steps, prepend=0)):  # Six rows are one batch.
        network.set_params(n_steps=more, warm_start=True, random_state=seed)
        outputs[seed, i] = network.fit(X, y).predict(line)
inside = np.mean(np.abs(outputs - band.mean) <= 2 * band.std)
print(f"{inside:.0%} of the networks' outputs are within two predicted deviations.")

figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), sharey=True, layout="constrained")
for i, (ax, mean, std) in enumerate(zip(axes, band.mean, band.std, strict=True)):
    handles = [
        ax.plot(line, outputs[:, i].T, color="#D55E00", linewidth=0.6, alpha=0.6)[0],
        ax.plot(line, mean, color="#0072B2")[0],
        ax.fill_between(line[:, 0], mean - 2 * std, mean + 2 * std, color="#0072B2", alpha=0.2),
        ax.plot(X, y, "ko")[0],
    ]
    ax.set(xlabel="x", title=f"After {steps[i]} steps")
labels = [f"networks of width {width}", "predicted mean", "± two deviations", "training rows"]
figure.legend(handles, labels, loc="outside lower center", ncols=4)
save(figure, args)
