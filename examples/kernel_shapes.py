"""The kernel of two unit vectors against their angle, by depth and by activation."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import ConjugateKernel, NeuralTangentKernel

args = arguments(__file__, __doc__)
angles = np.linspace(0, np.pi, 10 if args.small else 361)
circle = np.c_[np.cos(angles), np.sin(angles)]

depths, activations = (1, 2, 4, 16), ("relu", "gelu", "tanh", "abs", "cos", "step")
panels = {
    "Conjugate kernel, ReLU": {f"depth {d}": ConjugateKernel(d) for d in depths},
    "Conjugate kernel, depth 2": {name: ConjugateKernel(2, name) for name in activations},
    "Tangent kernel, ReLU": {f"depth {d}": NeuralTangentKernel(d) for d in depths},
}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
for ax, (title, kernels) in zip(axes, panels.items(), strict=True):
    for label, kernel in kernels.items():
        values = kernel.set_params(embedding="none")(circle[:1], circle)[0]
        ax.plot(np.degrees(angles), values / values[0], label=label)
    ax.set(xlabel="angle in degrees", title=title)
    ax.legend(fontsize="small")
axes[0].set_ylabel("kernel, over its diagonal")
save(figure, args)
